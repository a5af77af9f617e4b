// Tables that turn a flat index over several axes into a position in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pullback::kernels {

/// Positions, counted in elements.
using Offsets = std::vector<std::int64_t>;

/// Throws a LimitError unless so many entries fit in memory. Kernels are bound before any tensor is
/// allocated, so nothing else keeps a declared extent from sizing their tables.
void check_table(std::int64_t entries, std::size_t entry_bytes);

/// first, first + stride, ...: the positions along one axis.
Offsets strided_offsets(std::int64_t count, std::int64_t stride, std::int64_t first = 0);

/// Every outer[i] + inner[j], in row-major order: two axes as one. {0} is the identity.
Offsets nested_offsets(const Offsets& outer, const Offsets& inner);

}  // namespace pullback::kernels
