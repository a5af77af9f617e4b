// The weight that each filter gives a pixel at a distance, for numbers or for variables.
#pragma once

#include <cmath>
#include <numbers>

#include "pullback/ops/image.hpp"
#include "pullback/ops/math.hpp"

namespace pullback::ops {

/// The two pieces of Keys' cubic, for distances up to 1 and from 1 to 2.
template <class T>
T cubic_near(const T& distance, double a) {
  return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
}
template <class T>
T cubic_far(const T& distance, double a) {
  return a * (distance - 1) * (distance - 2) * (distance - 2);
}

/// The distance from which a filter's weights are 0.
inline double filter_radius(Interpolation mode) {
  switch (mode) {
    case Interpolation::linear: return 1;
    case Interpolation::gaussian: return 1.5;
    case Interpolation::lanczos3: return 3;
    case Interpolation::lanczos5: return 5;
    default: return 2;
  }
}

/// For a distance below that, and up to a common factor. `a` is the coefficient of Keys' cubic.
template <class T>
T filter_weight(Interpolation mode, const T& distance, double a) {
  using std::exp, std::floor, std::sin;
  const auto either = [](const auto& condition, const T& yes, const T& no) -> T {
    if constexpr (std::is_same_v<T, Var>) {
      return where(condition, yes, no);
    } else {
      return condition ? yes : no;
    }
  };
  const T& d = distance;
  switch (mode) {
    case Interpolation::linear: return 1 - d;
    case Interpolation::cubic: return either(d < 1, cubic_near(d, a), cubic_far(d, a));
    case Interpolation::gaussian: return exp(-2 * d * d);
    case Interpolation::mitchell:
      return either(d < 1, (21 * d - 36) * d * d + 16, (8 - 7 * d) * (d - 2) * (d - 2));
    default: break;
  }
  // At whole distances the sine is not quite 0, and would let a NaN spread.
  const T x = std::numbers::pi * d, window = x / filter_radius(mode);
  return either(floor(d) < d, sin(x) / x * (sin(window) / window), either(d > 0, 0 * d, 1 + d));
}

}  // namespace pullback::ops
