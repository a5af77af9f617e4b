// Division with a remainder, defined for every pair of operands.
#pragma once

#include <cmath>
#include <type_traits>
#include <utility>

#include "ops/kit/elementwise.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// a = quotient * b + remainder. For an integer b = 0, both are 0.
template <class T>
struct Division {
  T quotient, remainder;
};

/// The quotient is rounded towards 0.
template <class T>
Division<T> truncated_division(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    // fmod is exact, whereas a / b may round up to the next integer.
    const T remainder = std::fmod(a, b);
    const T quotient = b == 0 ? a / b : std::round((a - remainder) / b);
    return {std::copysign(quotient, a / b), remainder};
  } else {
    // The processor traps on both of these: a / 0, and the lowest integer / -1.
    if (b == 0) return {0, 0};
    if (std::cmp_equal(b, -1)) return {static_cast<T>(0 - wrapping(a)), 0};
    return {static_cast<T>(a / b), static_cast<T>(a % b)};
  }
}

/// The quotient is rounded down.
template <class T>
Division<T> floored_division(T a, T b) {
  auto [quotient, remainder] = truncated_division(a, b);
  if (b != 0 && remainder != 0 && (remainder > 0) != (b > 0)) {
    return {static_cast<T>(quotient - 1), static_cast<T>(remainder + b)};
  }
  if constexpr (std::is_floating_point_v<T>) remainder = std::copysign(remainder, b);
  return {quotient, remainder};
}

/// a / b for extents, rounded towards 0. Throws if the sign of b is unknown.
Dim truncated_quotient(const Dim& a, const Dim& b);

/// Operands of both signs, and integer divisors that include 0.
Samples division_samples(Sampler& make);

}  // namespace pullback::ops
