// Slow statistics in a type whose range holds any sum of squares, for results that a kernel finds
// to have overflowed or vanished in their own.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace pullback::kernels {

/// `count` runs of `length` adjacent elements, `stride` apart.
template <class T>
struct Runs {
  const T* first;
  std::int64_t count, stride, length;
};

/// The mean of `term(element)`. With NaN or infinity among the elements, it is their sum.
template <class T, class Term>
long double wide_mean(const Runs<T>& runs, const Term& term) {
  long double total = 0;
  T special = 0;
  for (std::int64_t run = 0; run < runs.count && !std::isnan(special); ++run) {
    for (std::int64_t i = 0; i < runs.length; ++i) {
      const T x = runs.first[run * runs.stride + i];
      // Those would make long double a hundred times slower.
      if (std::isfinite(x)) {
        total += term(x);
      } else {
        special += x;
      }
    }
  }
  return special != 0 ? special : total / static_cast<long double>(runs.count * runs.length);
}

template <class T>
long double wide_mean(const Runs<T>& runs) {
  return wide_mean(runs, [](long double x) { return x; });
}

/// The mean square of the distances from `center`; NaN unless that is finite.
template <class T>
long double wide_variance(const Runs<T>& runs, long double center) {
  if (!std::isfinite(center)) return NAN;
  return wide_mean(runs, [center](long double x) { return (x - center) * (x - center); });
}

/// Whether a variance with its epsilon has kept its precision in T.
template <class T>
bool is_in_range(double variance) {
  return variance <= std::numeric_limits<T>::max() &&
         variance >= std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
}

}  // namespace pullback::kernels
