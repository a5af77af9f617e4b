// Weights that are stored in fewer bits than float32, and widened where they are used.
#pragma once

#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {

enum class WeightFormat : std::uint8_t { float16, bfloat16, int8, uint8, uint4 };

/// A row-major matrix. An integer code stands for (code - zero) * scale, with one of each for so
/// many columns of a row. Of two 4-bit codes in a byte, the first has the low bits.
struct StoredLayout {
  WeightFormat format;
  std::int64_t columns, block = 1;

  bool operator==(const StoredLayout&) const = default;
};

struct StoredMatrix : StoredLayout {
  const void* codes;
  const float* scales;
  /// A byte each, or null for 0 with 8 bits and for 8 with 4 bits.
  const void* zeros;
};

struct FormatRoutines {
  /// Writes that part of the matrix, with its rows `stride` apart.
  void (*widen)(const StoredMatrix& w, Range rows, Range columns, float* target,
                std::int64_t stride);
  /// Null for most formats, which are as quick through `widen`. The others have dot products with
  /// the rows, for whole blocks of a multiple of `unit` columns. `arrange` prepares the vector, in
  /// twice its size.
  void (*arrange)(const StoredLayout& w, const float* x, float* arranged) = nullptr;
  void (*dots)(const StoredMatrix& w, Range rows, const float* arranged, float* y) = nullptr;
  std::int64_t unit = 0;
};

/// On the SIMD target in use.
const FormatRoutines& format_routines(WeightFormat format);

}  // namespace pullback::kernels
