// Copies of operands in the order in which register tiles read them.
#pragma once

#include <cstdint>

#include "kernels/gemm/tiles.hpp"

namespace pullback::kernels {

template <class T>
struct PackingRoutines {
  /// `TileRoutines::pack`.
  void (*panels)(MatrixView<const T> b, std::int64_t depth, std::int64_t columns, T* target);
  /// Copies a, whose rows are adjacent, as strips of h = `tile_rows` rows: element (m, k) goes to
  /// target[m / h * strip_stride + k * h + m % h].
  void (*strips)(MatrixView<const T> a, std::int64_t rows, std::int64_t depth, T* target,
                 std::int64_t strip_stride);
};

/// The routines for float or double on the SIMD target in use.
template <class T>
const PackingRoutines<T>& packing_routines();

}  // namespace pullback::kernels
