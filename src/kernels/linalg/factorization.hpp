// Factorisations and solvers for batches of row-major matrices, in float32 and float64.
#pragma once

#include "kernels/tiling/axis.hpp"
#include "pullback/dim.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

/// The first input of a kernel, and how many threads may share its matrices.
struct MatrixBatch {
  DType dtype;
  Ints batch;
  std::int64_t rows, columns;
  int threads;
};

/// (a, b) -> x with a x = b, where b has the batch of a and that many columns. Throws if a is
/// singular.
ScratchKernel solve_kernel(const MatrixBatch& a, std::int64_t columns);

struct Triangle {
  bool upper, transpose, unit_diagonal;
};

/// The same for a triangle of a, or for its transpose.
ScratchKernel triangular_solve_kernel(const MatrixBatch& a, std::int64_t columns,
                                      Triangle triangle);

/// a -> its determinant or, with `logarithm`, (the sign, the logarithm of the magnitude).
ScratchKernel determinant_kernel(const MatrixBatch& a, bool logarithm);

/// a -> det(a) times its inverse, continued to singular matrices.
ScratchKernel adjugate_kernel(const MatrixBatch& a);

/// (a, dy) -> the gradient of sum(adjugate(a) * dy), at any rank.
ScratchKernel adjugate_backward_kernel(const MatrixBatch& a);

/// a -> lower l with l l' = (a + a') / 2. Throws unless that is positive definite.
ScratchKernel cholesky_kernel(const MatrixBatch& a);

/// a -> thin (l, u, the int64 row of a that each row of l u is).
ScratchKernel lu_kernel(const MatrixBatch& a);

/// a -> thin (q, r), with no negative number on the diagonal of r.
ScratchKernel qr_kernel(const MatrixBatch& a);

/// a -> (ascending values, vectors as columns) of (a + a') / 2. Here and in `svd_kernel`, a matrix
/// that is not finite gives NaN, and the first of the largest components of a (left) vector is
/// positive.
ScratchKernel eigh_kernel(const MatrixBatch& a);

/// a -> thin (u, descending s, v').
ScratchKernel svd_kernel(const MatrixBatch& a);

}  // namespace pullback::kernels
