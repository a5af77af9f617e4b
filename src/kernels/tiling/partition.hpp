// Divides an axis into nearly equal parts.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace pullback::kernels {

/// For a dividend that is not negative and a positive divisor.
constexpr std::int64_t divide_up(std::int64_t dividend, std::int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) {
  return divide_up(value, unit) * unit;
}

/// Into how many partial sums to split work that has enough for `most`, whatever the threads. One
/// thread adds them up, so past a few dozen their number grows as the root of the work.
inline std::int64_t partial_sums(std::int64_t most) {
  const auto balanced = static_cast<std::int64_t>(std::sqrt(32 * static_cast<double>(most)));
  return std::max<std::int64_t>(std::min(most, balanced), 1);
}

struct Range {
  std::int64_t begin;
  std::int64_t size;
};

/// `parts` ranges that cover the extent and begin at multiples of `unit`.
struct Partition {
  std::int64_t extent;
  std::int64_t unit;
  std::int64_t parts;

  Range operator[](std::int64_t part) const {
    const std::int64_t units = divide_up(extent, unit);
    const std::int64_t begin = part * units / parts * unit;
    return {begin, std::min(extent, (part + 1) * units / parts * unit) - begin};
  }

  std::int64_t longest() const {
    return std::min(extent, divide_up(divide_up(extent, unit), parts) * unit);
  }
};

/// The fewest parts that are no longer than `most`, which is at least one unit.
inline Partition partition(std::int64_t extent, std::int64_t most, std::int64_t unit = 1) {
  return {extent, unit, divide_up(divide_up(extent, unit), most / unit)};
}

}  // namespace pullback::kernels
