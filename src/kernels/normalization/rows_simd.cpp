#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "kernels/normalization/rows.hpp"
#include "kernels/reduce/wide_moments.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalization/rows_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/rows.hpp"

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
      : per_element(1 / static_cast<double>(how.length)), epsilon(how.epsilon) {
    if (!how.centered) return;
    const auto [sum] = sum_parts<T, 1>(
        how.length, [=](auto part, Vector<T>* sums) HWY_ATTR { sums[0] += part.load(x); });
    center = static_cast<T>(sum * per_element);
  }

  HWY_INLINE Vector<T> deviation(Vector<T> x) const {
    return hn::MulSub(x, hn::Set(AllLanes<T>(), unit), hn::Set(AllLanes<T>(), center));
  }

  // Adds a vector's deviations to sums[0] and their squares to sums[1], and returns them.
  template <class Part>
  HWY_INLINE Vector<T> add_deviations(Part part, const T* x, Vector<T>* sums) const {
    const auto each = part.padded(deviation(part.load(x)));
    sums[0] += each;
    sums[1] = hn::MulAdd(each, each, sums[1]);
    return each;
  }

  // False if the squares were out of range, and are to be summed again in the new unit.
  HWY_INLINE bool finish(const RowNormalization& how, const T* x, double sum, double squares) {
    lost = how.centered ? sum * per_element : 0;
    const double variance = std::max(squares * per_element - lost * lost, 0.0) + epsilon;
    gain = 1 / std::sqrt(static_cast<T>(variance));
    if (HWY_LIKELY(is_in_range<T>(variance)) || std::exchange(is_rescaled, true)) return true;
    rescale(how, {x, 1, 0, how.length});
    return false;
  }

  // A power of two that brings the deviations, or else epsilon, near 1.
  HWY_INLINE void rescale(const RowNormalization& how, const Runs<T>& row) {
    const long double mean = how.centered ? wide_mean(row) : 0;
    const long double variance = wide_variance(row, mean) + how.epsilon;
    if (!std::isfinite(variance) || variance == 0) return;
    constexpr int range = std::numeric_limits<T>::max_exponent - 2;
    int exponent = -std::ilogb(variance) / 2;
    if (mean != 0) exponent = std::min(exponent, range - std::ilogb(mean));
    unit = std::ldexp(T{1}, std::clamp(exponent, -range, range));
    center = static_cast<T>(mean * unit);
    epsilon = how.epsilon * unit * unit;
  }

  HWY_INLINE Vector<T> operator()(Vector<T> x) const {
    return (deviation(x) - in_all_lanes<T>(lost)) * hn::Set(AllLanes<T>(), gain);
  }

  double per_element, epsilon, lost = 0;
  // x is taken times the unit, and all else is in those terms.
  T unit = 1, center = 0, gain = 1;
  bool is_rescaled = false;
};

template <class T, class Part>
HWY_INLINE Vector<T> scaled(Part part, Vector<T> v, const T* scale) {
  return scale != nullptr ? v * part.load(scale) : v;
}

template <class T>
HWY_FLATTEN void forward(const RowNormalization& how, const T* x, const T* scale, const T* bias,
                         T* y) {
  Standardizer<T> standard(how, x);
  for (bool is_done = false; !is_done;) {
    const auto [sum, squares] =
        sum_parts<T, 2>(how.length, [=](auto part, Vector<T>* sums)
                                        HWY_ATTR { standard.add_deviations(part, x, sums); });
    is_done = standard.finish(how, x, sum, squares);
  }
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
  std::array<double, 4> totals{};
  const auto& [sum, squares, g_sum, g_moment] = totals;
  do {
    totals = sum_parts<T, 4>(how.length, [=](auto part, Vector<T>* sums) HWY_ATTR {
      const auto g = scaled(part, part.load(dy), scale);
      sums[2] += g;
      sums[3] = hn::MulAdd(g, standard.add_deviations(part, x, sums), sums[3]);
    });
  } while (!standard.finish(how, x, sum, squares));
  const auto offset = in_all_lanes<T>(how.centered ? g_sum * standard.per_element : 0);
  const auto slope =
      in_all_lanes<T>((g_moment - standard.lost * g_sum) * standard.per_element * standard.gain);
  for_each_part<T>(0, how.length, [=](auto part) HWY_ATTR {
    const auto z = standard(part.load(x));
    const auto given = part.load(dy);
    part.store(hn::MulAdd(given, z, part.load(dscale)), dscale);
    part.store(given + part.load(dbias), dbias);
    const auto rest = hn::NegMulAdd(z, slope, scaled(part, given, scale) - offset);
    part.store(rest * hn::Set(AllLanes<T>(), standard.gain * standard.unit), dx);
  });
}

template <class T>
constexpr NormalizationRoutines<T> routines{forward<T>, backward<T>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(normalization_routines, NormalizationRoutines, routines)
