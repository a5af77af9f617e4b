#include <algorithm>
#include <cstdint>
#include <limits>

#include "kernels/normalization/softmax.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalization/softmax_simd.cpp"
#include <hwy/foreach_target.h>
// Compiled once for each target, so these follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/simd/export.hpp"
#include "kernels/simd/math.hpp"
#include "kernels/simd/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace pullback::kernels::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE void add_term(Vector<T> term, Vector<T>& small, Vector<T>& ones) {
  const auto is_one = hn::Eq(term, hn::Set(AllLanes<T>(), 1));
  small += hn::IfThenZeroElse(is_one, term);
  ones += hn::IfThenElseZero(is_one, term);
}

// The maximum may miss a NaN, which then turns up in the sum. The terms go to y, unless it is null.
template <class T>
HWY_NOINLINE HWY_FLATTEN ExponentialSum<T> exponentials(const T* x, T* y, std::int64_t length) {
  const AllLanes<T> d;
  constexpr T lowest = -std::numeric_limits<T>::infinity();
  auto maximum = hn::Set(d, lowest);
  for_each_part<T>(0, length, [&](auto part) HWY_ATTR {
    maximum = hn::Max(maximum, part.padded(part.load(x), lowest));
  });
  maximum = hn::MaxOfLanes(d, maximum);
  const auto [small, ones] = sum_parts<T, 2>(length, [=](auto part, Vector<T>* sums) HWY_ATTR {
    const auto term = math::exp(d, part.padded(part.load(x) - maximum, lowest));
    if (y != nullptr) part.store(term, y);
    add_term<T>(term, sums[0], sums[1]);
  });
  return {hn::GetLane(maximum), static_cast<T>(small + (ones - 1))};
}

// Sums across lanes would take most of a short row's time, so each lane gets a row of its own.
template <class T>
struct ShortRows {
  static constexpr std::int64_t lanes = lanes_of<AllLanes<T>>;
  static constexpr std::int64_t longest = longest_short_row;

  // Takes up to `lanes` rows.
  HWY_NOINLINE HWY_FLATTEN ShortRows(const T* x, std::int64_t rows, std::int64_t length)
      : count(std::min(rows, lanes)) {
    const AllLanes<T> d;
    for (std::int64_t row = 0; row < lanes; ++row) {
      const T* const source = x + std::min(row, count - 1) * length;
      for (std::int64_t i = 0; i < length; ++i) terms[i][row] = source[i];
    }
    auto maximum = hn::Set(d, -std::numeric_limits<T>::infinity());
    for (std::int64_t i = 0; i < length; ++i) maximum = hn::Max(maximum, hn::LoadU(d, terms[i]));
    auto small = hn::Zero(d);
    auto ones = hn::Set(d, -1);
    for (std::int64_t i = 0; i < length; ++i) {
      const auto term = math::exp(d, hn::LoadU(d, terms[i]) - maximum);
      hn::StoreU(term, d, terms[i]);
      add_term<T>(term, small, ones);
    }
    hn::StoreU(maximum, d, maxima);
    hn::StoreU(small + ones, d, rests);
  }

  T terms[longest][lanes], maxima[lanes], rests[lanes];
  std::int64_t count;
};

template <class T>
void exponential_sums(const T* x, std::int64_t rows, std::int64_t length, ExponentialSum<T>* sums) {
  for (std::int64_t row = 0; row < rows;) {
    if (length > ShortRows<T>::longest) {
      sums[row] = exponentials<T>(x + row * length, nullptr, length);
      ++row;
      continue;
    }
    const ShortRows<T> group(x + row * length, rows - row, length);
    for (std::int64_t i = 0; i < group.count; ++i) sums[row++] = {group.maxima[i], group.rests[i]};
  }
}

template <class T>
void softmax(const T* x, T* y, std::int64_t rows, std::int64_t length, const T* factors,
             std::int64_t factor_stride) {
  for (std::int64_t row = 0; row < rows;) {
    if (length > ShortRows<T>::longest) {
      T* const terms = y + row * length;
      const T sum = 1 + exponentials(x + row * length, terms, length).rest;
      const auto scale = hn::Set(AllLanes<T>(), factors[row++ * factor_stride] / sum);
      for_each_part<T>(0, length,
                       [=](auto part) HWY_ATTR { part.store(part.load(terms) * scale, terms); });
      continue;
    }
    const ShortRows<T> group(x + row * length, rows - row, length);
    for (std::int64_t lane = 0; lane < group.count; ++lane, ++row) {
      const T scale = factors[row * factor_stride] / (1 + group.rests[lane]);
      for (std::int64_t i = 0; i < length; ++i) y[row * length + i] = group.terms[i][lane] * scale;
    }
  }
}

template <class T>
T row_sum(const T* x, std::int64_t length) {
  return static_cast<T>(sum_parts<T, 1>(
      length, [=](auto part, Vector<T>* sums) HWY_ATTR { sums[0] += part.load(x); })[0]);
}

// dx = y (dy - sum(dy y)).
template <class T>
void softmax_backward(const T* dy, const T* y, T* dx, std::int64_t length) {
  const auto mean_around = [=](Vector<T> center) HWY_ATTR {
    const auto [sum] = sum_parts<T, 1>(length, [=](auto part, Vector<T>* sums) HWY_ATTR {
      sums[0] = hn::MulAdd(part.load(dy) - center, part.load(y), sums[0]);
    });
    return hn::Set(AllLanes<T>(), static_cast<T>(sum));
  };
  const auto mean = mean_around(hn::Zero(AllLanes<T>()));
  const auto lost = mean_around(mean);
  for_each_part<T>(0, length, [=](auto part) HWY_ATTR {
    part.store(part.load(y) * (part.load(dy) - mean - lost), dx);
  });
}

// dx = dy - exp(y) sum(dy).
template <class T>
HWY_FLATTEN void log_softmax_backward(const T* dy, const T* y, T* dx, std::int64_t length) {
  const AllLanes<T> d;
  const auto total = hn::Set(d, row_sum(dy, length));
  const auto dominant = std::find_if(y, y + length, [](T each) { return each > T{-0.5}; }) - y;
  for_each_part<T>(0, length, [=](auto part) HWY_ATTR {
    part.store(hn::NegMulAdd(math::exp(d, part.load(y)), total, part.load(dy)), dx);
  });
  if (dominant == length) return;
  dx[dominant] = 0;
  dx[dominant] = 0 - row_sum(dx, length);
}

template <class T>
constexpr SoftmaxRoutines<T> routines{exponential_sums<T>, softmax<T>, softmax_backward<T>,
                                      log_softmax_backward<T>, row_sum<T>};

}  // namespace
}  // namespace pullback::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PULLBACK_EXPORT_LOOPS(softmax_routines, SoftmaxRoutines, routines)
