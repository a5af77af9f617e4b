#include "kernels/linalg/blas.hpp"

#include <cblas.h>

#include <condition_variable>
#include <limits>
#include <mutex>

#include "core/fail.hpp"

namespace pullback::kernels {
namespace {

// OpenBLAS's table has 50 entries or more.
struct BlasBuffers {
  std::mutex mutex;
  std::condition_variable returned;
  int free = 48;
};

BlasBuffers& blas_buffers() {
  static BlasBuffers buffers;
  return buffers;
}

}  // namespace

BlasTurn::BlasTurn() {
  BlasBuffers& buffers = blas_buffers();
  std::unique_lock lock(buffers.mutex);
  buffers.returned.wait(lock, [&] { return buffers.free > 0; });
  --buffers.free;
}

BlasTurn::~BlasTurn() {
  BlasBuffers& buffers = blas_buffers();
  const std::scoped_lock lock(buffers.mutex);
  ++buffers.free;
  buffers.returned.notify_one();
}

void use_serial_blas() {
  static std::once_flag once;
  std::call_once(once, [] { openblas_set_num_threads(1); });
}

int blas_extent(std::int64_t extent) {
  constexpr int most = std::numeric_limits<int>::max();
  if (extent > most) {
    fail("a matrix axis of {} elements is too long for BLAS. Use at most {}.", extent, most);
  }
  return static_cast<int>(extent);
}

void blas_multiply(int rows, int columns, int depth, BlasOperand a, BlasOperand b, double* c,
                   int c_stride) {
  cblas_dgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
              b.transposed ? CblasTrans : CblasNoTrans, rows, columns, depth, 1.0, a.data, a.stride,
              b.data, b.stride, 0.0, c, c_stride);
}

}  // namespace pullback::kernels
