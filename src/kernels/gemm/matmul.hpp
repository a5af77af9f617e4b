// Batched matrix products.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/tiling/axis.hpp"
#include "pullback/dtype.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// a is [a_batch..., rows, depth] and b is [b_batch..., depth, columns]; a transposed operand is
/// stored with its last two axes swapped. The batch shapes broadcast as in NumPy, and the product
/// is [batch..., rows, columns].
struct MatmulShape {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  bool transpose_a = false;
  bool transpose_b = false;
  std::vector<std::int64_t> a_batch = {};
  std::vector<std::int64_t> b_batch = {};
  /// b is a single floating-point matrix that has been through `packing_kernel`.
  bool packed_b = false;
  /// With `packed_b`: a fourth input of the product's shape is added too. It may be its memory.
  bool adds = false;
};

/// Whether b is so small that a product is quickest on b as it lies, however many rows it has.
bool is_thin_product(std::int64_t depth, std::int64_t columns);

/// (a, b, bias) -> a b + bias, then the epilogue, for float32, float64 and the integers (which
/// wrap). The bias is [columns], or null.
ScratchKernel matmul_kernel(DType dtype, const MatmulShape& shape, Epilogue epilogue, int threads);

}  // namespace pullback::kernels
