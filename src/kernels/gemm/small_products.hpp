// Products that are too small or too thin to repay packing, such as batches of 3 x 3 matrices.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {

struct MatrixStrides {
  std::int64_t row;
  std::int64_t column;
};

/// c = a b + bias, for each matrix of a batch. c is dense.
template <class T>
struct SmallProducts {
  std::int64_t rows, columns, depth;
  MatrixStrides a_strides, b_strides;
  /// Where each product's operands begin.
  const std::int64_t *a_batch, *b_batch;
  const T *a, *b;
  /// One value per column, or null.
  const T* bias;
  T* c;
};

/// Depths up to this have loops of their own, which keep columns of b in registers.
inline constexpr std::int64_t deepest_small_product = 6;

/// By depth, with the loop for any depth first. Each computes some rows, counted through the batch,
/// and sums an element in the order of the depth.
template <class T>
using SmallProductLoops =
    std::array<void (*)(const SmallProducts<T>& products, Range rows), deepest_small_product + 1>;

/// The loops for float or double on the SIMD target in use.
template <class T>
const SmallProductLoops<T>& small_product_loops();

}  // namespace pullback::kernels
