// Reads and writes a tensor at indices along one axis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/tiling/axis.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

/// `count` places along the axis of x, which make a tensor [outer, count, inner].
struct Indexed {
  AroundAxis x;
  std::int64_t count;
  /// Whether each element of that tensor has its own index. If not, there are `count` in all.
  bool per_element;
  /// Whether negative indices count from the end.
  bool wrap = true;
};

enum class Combine : std::uint8_t { replace, add, mul, max, min };

/// Throws unless all indices are in range for an axis of that extent.
void check_indices(std::span<const std::int64_t> indices, std::int64_t extent, bool wrap = true);

/// Inputs: x and int64 indices.
Kernel gather(const Indexed& places, std::size_t element_size);

/// Inputs: x, which may be the output's memory, int64 indices and updates, which apply in order.
/// Only `replace` takes the half types.
Kernel scatter(const Indexed& places, DType dtype, Combine combine);

}  // namespace pullback::kernels
