// The matrix product behind matmul and convolution, over float32 and float64.
//
// Operands are addressed through offset tables, so transposition, broadcasting, groups and a
// convolution's windows are all just tables, and no unrolled copy of the windows is ever made.
#pragma once

#include <cstdint>

#include "kernels/few_bits/formats.hpp"
#include "kernels/tiling/axis.hpp"
#include "kernels/tiling/offsets.hpp"
#include "pullback/dtype.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// Element (r, c) of matrix i lies at batch[i] + rows[r] + columns[c].
struct MatrixLayout {
  Offsets batch;
  Offsets rows;
  Offsets columns;
};

inline MatrixLayout transposed(MatrixLayout layout) {
  layout.rows.swap(layout.columns);
  return layout;
}

/// One matrix of few bits, for float32. Its scales and zeros are the fourth and the fifth input.
struct StoredOperand {
  StoredLayout layout;
  bool transposed;
};

/// c(m, n) = bias(n) + the sum over k of a(m, k) b(k, n), for each matrix of the batch. It is
/// fastest when the columns of c are adjacent, and either the columns or the rows of b.
struct GemmLayout {
  MatrixLayout a;
  MatrixLayout b;
  MatrixLayout c;
  /// One row, so `rows` is not read. May be left empty if the bias is always null.
  MatrixLayout bias;
  /// b is the result of `packing_kernel`, whose matrices `b.batch` locates.
  bool packed_b = false;
  /// With `packed_b`: a fourth input, laid out like c, is added too. It may be the memory of c.
  bool adds = false;
  /// In place of the rows and columns of b.
  std::optional<StoredOperand> stored_b = {};
};

/// (a, b, bias) -> c, then the epilogue, on up to `threads` threads. The bias may be null. The
/// bits of c do not depend on `threads`.
ScratchKernel gemm_kernel(DType dtype, GemmLayout layout, Epilogue epilogue, int threads);

/// The elements that one matrix has once it is packed. That depends on the SIMD target.
std::int64_t packed_size(DType dtype, std::int64_t depth, std::int64_t columns);

/// b -> its matrices, each in the order in which a product reads it.
Kernel packing_kernel(DType dtype, MatrixLayout b);

}  // namespace pullback::kernels
