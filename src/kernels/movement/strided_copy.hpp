// Moves elements between two strided views: permute, broadcast, slice, pad, concat, reverse.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/movement/transpose.hpp"

namespace pullback::kernels {

/// Where a view's elements lie, counted in elements. Strides may be negative, and a source's zero.
struct View {
  std::int64_t offset = 0;
  std::vector<std::int64_t> strides;

  bool operator==(const View&) const = default;
};

/// The view of a whole row-major tensor.
View dense_view(std::span<const std::int64_t> shape);

using Copy = std::function<void(const void* source, void* target)>;

/// Plans the copy of `shape` elements of `element_size` bytes between memory that does not overlap.
Copy strided_copy(std::span<const std::int64_t> shape, const View& source, const View& target,
                  std::size_t element_size);

/// Copies a small box at once, with no plan. The axes, of which there is at least one, come
/// outermost first and are overwritten.
using BoxCopy = void (*)(const std::byte* source, std::byte* target, std::span<CopyAxis> axes);
BoxCopy box_copy(std::size_t element_size);

}  // namespace pullback::kernels
