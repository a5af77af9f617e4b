// What the planner of a matrix product hands to the SIMD code: one cache-sized block at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/epilogue.hpp"

namespace pullback::kernels {

/// A part of a matrix. Element (r, c) is data[rows[r] + columns[c]].
template <class T>
struct MatrixBlock {
  T* data;
  const std::int64_t* rows;
  const std::int64_t* columns;
};

/// A block's part of b is packed on the stack, and should stay in the L2 cache.
constexpr std::int64_t gemm_block_bytes = std::int64_t{160} * 1024;
constexpr std::int64_t gemm_block_depth = 320;
constexpr std::int64_t gemm_block_columns = 512;

/// c = bias + a b, or c += a b. With the columns rounded up to whole tiles, depth x columns
/// elements fit in `gemm_block_bytes`.
template <class T>
struct GemmBlock {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  MatrixBlock<const T> a;
  MatrixBlock<const T> b;
  MatrixBlock<T> c;
  /// One row. Its data may be null.
  MatrixBlock<const T> bias;
  bool depthwise;
  bool accumulate;
  /// Null unless this block finishes its part of c.
  const Epilogue* epilogue;
};

template <class T>
struct GemmRoutines {
  /// The part of c that is summed in registers.
  std::int64_t tile_rows;
  std::int64_t tile_columns;
  void (*multiply)(const GemmBlock<T>& block);
  /// Sets the first row of `block.c` to the bias plus `count` rows that lie `stride` apart, in
  /// order, and applies the epilogue.
  void (*add_parts)(const GemmBlock<T>& block, const T* parts, std::int64_t count,
                    std::int64_t stride);
};

/// The routines for float or double on the SIMD target in use.
template <class T>
GemmRoutines<T> gemm_routines();

}  // namespace pullback::kernels
