// Calls into OpenBLAS.
#pragma once

#include <cstdint>

namespace pullback::kernels {

/// Keeps OpenBLAS on the thread that calls it, so that results do not depend on its thread count
/// and its threads do not compete with ours. The setting holds for the whole process and is made
/// once. Call this when planning any kernel that uses BLAS or LAPACK.
void use_serial_blas();

/// The right to call OpenBLAS, for as long as it lives. Each thread inside OpenBLAS takes a buffer
/// from a table of fixed size, so a thread for which there is none waits here.
class BlasTurn {
 public:
  BlasTurn();
  ~BlasTurn();
  BlasTurn(const BlasTurn&) = delete;
  BlasTurn& operator=(const BlasTurn&) = delete;
};

/// An extent or a stride as BLAS and LAPACK take it. Throws if it does not fit.
int blas_extent(std::int64_t extent);

/// A row-major matrix whose stored rows lie `stride` elements apart.
struct BlasOperand {
  const double* data;
  int stride;
  bool transposed;
};

/// c = a b, where c is [rows, columns]. The caller holds a BlasTurn.
void blas_multiply(int rows, int columns, int depth, BlasOperand a, BlasOperand b, double* c,
                   int c_stride);

}  // namespace pullback::kernels
