#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/rows/normalization.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rows/normalization_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd_rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE Vector<T> in_all_lanes(double value) {
  return hn::Set(AllLanes<T>(), static_cast<T>(value));
}

// Sums are taken around the rounded mean. The mean of those deviations is what rounding lost.
template <class T>
struct Standardizer {
  HWY_INLINE Standardizer(const RowNormalization& how, const T* x)
      : per_element(1 / static_cast<double>(how.length)), center(hn::Zero(AllLanes<T>())) {
    if (!how.centered) return;
    const auto [sum] = sum_parts<T, 1>(
        how.length, [=](auto part, Vector<T>* sums) HWY_ATTR { sums[0] += part.load(x); });
    center = in_all_lanes<T>(sum * per_element);
  }

  // Adds a vector's deviations to sums[0] and their squares to sums[1], and returns them.
  template <class Part>
  HWY_INLINE Vector<T> add_deviations(Part part, const T* x, Vector<T>* sums) const {
    const auto deviation = part.padded(part.load(x) - center);
    sums[0] += deviation;
    sums[1] = hn::MulAdd(deviation, deviation, sums[1]);
    return deviation;
  }

  HWY_INLINE void finish(const RowNormalization& how, double sum, double squares) {
    lost = how.centered ? sum * per_element : 0;
    const double variance = std::max(squares * per_element - lost * lost, 0.0);
    gain = 1 / std::sqrt(static_cast<T>(variance + how.epsilon));
  }

  HWY_INLINE Vector<T> operator()(Vector<T> x) const {
    return (x - center - in_all_lanes<T>(lost)) * hn::Set(AllLanes<T>(), gain);
  }

  double per_element;
  Vector<T> center;
  double lost = 0;
  T gain = 1;
};

template <class T, class Part>
HWY_INLINE Vector<T> scaled(Part part, Vector<T> v, const T* scale) {
  return scale != nullptr ? v * part.load(scale) : v;
}

template <class T>
HWY_FLATTEN void forward(const RowNormalization& how, const T* x, const T* scale, const T* bias,
                         T* y) {
  Standardizer<T> standard(how, x);
  const auto [sum, squares] = sum_parts<T, 2>(how.length, [=](auto part, Vector<T>* sums) HWY_ATTR {
    standard.add_deviations(part, x, sums);
  });
  standard.finish(how, sum, squares);
  for_each_part<T>(0, how.length, [=](auto part) HWY_ATTR {
    const auto result = scaled(part, standard(part.load(x)), scale);
    part.store(bias != nullptr ? result + part.load(bias) : result, y);
  });
}

// With z the standardised x and g = dy scale: dx = gain (g - mean(g) - z mean(g z)).
template <class T>
HWY_FLATTEN void backward(const RowNormalization& how, const T* dy, const T* x, const T* scale,
                          T* dx, T* dscale, T* dbias) {
  Standardizer<T> standard(how, x);
  const auto [sum, squares, g_sum, g_moment] =
      sum_parts<T, 4>(how.length, [=](auto part, Vector<T>* sums) HWY_ATTR {
        const auto g = scaled(part, part.load(dy), scale);
        sums[2] += g;
        sums[3] = hn::MulAdd(g, standard.add_deviations(part, x, sums), sums[3]);
      });
  standard.finish(how, sum, squares);
  const auto offset = in_all_lanes<T>(how.centered ? g_sum * standard.per_element : 0);
  const auto slope =
      in_all_lanes<T>((g_moment - standard.lost * g_sum) * standard.per_element * standard.gain);
  for_each_part<T>(0, how.length, [=](auto part) HWY_ATTR {
    const auto z = standard(part.load(x));
    const auto given = part.load(dy);
    part.store(hn::MulAdd(given, z, part.load(dscale)), dscale);
    part.store(given + part.load(dbias), dbias);
    const auto rest = hn::NegMulAdd(z, slope, scaled(part, given, scale) - offset);
    part.store(rest * hn::Set(AllLanes<T>(), standard.gain), dx);
  });
}

template <class T>
constexpr NormalizationRoutines<T> routines{forward<T>, backward<T>};

const NormalizationRoutines<float>* float_normalization_routines() { return &routines<float>; }
const NormalizationRoutines<double>* double_normalization_routines() { return &routines<double>; }

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pullback::kernels {

HWY_EXPORT(float_normalization_routines);
HWY_EXPORT(double_normalization_routines);

template <>
const NormalizationRoutines<float>& normalization_routines() {
  return *HWY_DYNAMIC_DISPATCH(float_normalization_routines)();
}

template <>
const NormalizationRoutines<double>& normalization_routines() {
  return *HWY_DYNAMIC_DISPATCH(double_normalization_routines)();
}

}  // namespace pullback::kernels
#endif
