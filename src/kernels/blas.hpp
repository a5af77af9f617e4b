// Calls into OpenBLAS.
#pragma once

#include <cstdint>

namespace pullback::kernels {

/// Keeps OpenBLAS on the thread that calls it, so that results do not depend on its thread count
/// and its threads do not compete with ours. The setting holds for the whole process and is made
/// once. Call this when planning any kernel that uses BLAS or LAPACK.
void use_serial_blas();

/// An extent or a stride as BLAS and LAPACK take it. Throws if it does not fit.
int blas_extent(std::int64_t extent);

/// A row-major matrix whose stored rows lie `stride` elements apart.
struct BlasOperand {
  const double* data;
  int stride;
  bool transposed;
};

/// c = a b, where c is [rows, columns].
void blas_multiply(int rows, int columns, int depth, BlasOperand a, BlasOperand b, double* c,
                   int c_stride);

}  // namespace pullback::kernels
