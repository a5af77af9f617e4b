// Tables that turn a flat index over several axes into a position in memory.
#pragma once

#include <cstdint>
#include <vector>

namespace pullback::kernels {

/// Positions, counted in elements.
using Offsets = std::vector<std::int64_t>;

/// first, first + stride, ...: the positions along one axis.
inline Offsets strided_offsets(std::int64_t count, std::int64_t stride, std::int64_t first = 0) {
  Offsets result(count);
  for (std::int64_t i = 0; i < count; ++i) result[i] = first + i * stride;
  return result;
}

/// Every outer[i] + inner[j], in row-major order: two axes as one. {0} is the identity.
inline Offsets nested_offsets(const Offsets& outer, const Offsets& inner) {
  Offsets result;
  result.reserve(outer.size() * inner.size());
  for (const std::int64_t base : outer) {
    for (const std::int64_t offset : inner) result.push_back(base + offset);
  }
  return result;
}

}  // namespace pullback::kernels
