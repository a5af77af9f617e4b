// The innermost two axes of a strided copy, and the SIMD loop for when they trade places.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pullback::kernels {

/// One axis of a copy, with its strides in bytes.
struct CopyAxis {
  std::int64_t extent, source, target;
};

using PlaneCopy = void (*)(const std::byte* source, std::byte* target, CopyAxis rows,
                           CopyAxis columns);

/// Planes are best about this many elements wide, and longer than that.
inline constexpr std::int64_t transpose_band = 64;

/// Copies a plane whose rows are adjacent in the source and whose columns are adjacent in the
/// target. Both extents must be at least `side`.
struct Transposer {
  PlaneCopy copy;
  /// The same, past the caches wherever it can fill whole lines.
  PlaneCopy stream;
  std::int64_t side;
};

/// For elements of that many bytes, on the SIMD target in use.
Transposer simd_transposer(std::size_t element_size);

}  // namespace pullback::kernels
