// Functions of each square matrix of a batch. One that is not finite gives NaN.
#pragma once

#include "kernels/linalg/factorization.hpp"

namespace pullback::kernels {

/// a -> its exponential.
ScratchKernel expm_kernel(const MatrixBatch& a);

/// a -> its principal logarithm, or square root. Throws if that is not real.
ScratchKernel logm_kernel(const MatrixBatch& a);
ScratchKernel sqrtm_kernel(const MatrixBatch& a);

/// (y, dy) -> z with y' z + z y' = dy. Throws unless y is the principal root of a regular matrix.
ScratchKernel sqrtm_backward_kernel(const MatrixBatch& y);

}  // namespace pullback::kernels
