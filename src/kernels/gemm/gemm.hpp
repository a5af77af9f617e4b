// The matrix product behind matmul and convolution, over float32 and float64.
//
// Operands are addressed through offset tables, so transposition, broadcasting, groups and a
// convolution's windows are all just tables, and no unrolled copy of the windows is ever made.
#pragma once

#include "kernels/axis.hpp"
#include "kernels/epilogue.hpp"
#include "kernels/offsets.hpp"
#include "pullback/dtype.hpp"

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

/// c(m, n) = bias(n) + the sum over k of a(m, k) b(k, n), for each matrix of the batch. It is
/// fastest when the columns of c are adjacent, and either the columns or the rows of b.
struct GemmLayout {
  MatrixLayout a;
  MatrixLayout b;
  MatrixLayout c;
  /// One row, so `rows` is not read. May be left empty if the bias is always null.
  MatrixLayout bias;
  /// Column n reads a(m, k) n elements further on, which makes the product a depthwise
  /// convolution. `depthwise_slack` bytes after the end of a must be readable.
  bool depthwise = false;
};

constexpr std::size_t depthwise_slack = 128;

/// (a, b, bias) -> c, then the epilogue. The bias may be null.
ScratchKernel gemm_kernel(DType dtype, GemmLayout layout, Epilogue epilogue);

}  // namespace pullback::kernels
