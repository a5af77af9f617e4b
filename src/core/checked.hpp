// 64-bit arithmetic that throws instead of overflowing.
#pragma once

#include <cstdint>
#include <span>

#include "core/fail.hpp"

namespace pullback {

inline std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("{} + {} does not fit in 64 bits.", a, b);
  return sum;
}

inline std::int64_t checked_mul(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("{} * {} does not fit in 64 bits.", a, b);
  return product;
}

inline std::int64_t checked_product(std::span<const std::int64_t> factors) {
  std::int64_t product = 1;
  for (const std::int64_t factor : factors) product = checked_mul(product, factor);
  return product;
}

/// Rounds towards minus infinity.
inline std::int64_t checked_floor_div(std::int64_t a, std::int64_t b) {
  if (b == 0) fail("{} is divided by zero.", a);
  if (b == -1) return checked_mul(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace pullback
