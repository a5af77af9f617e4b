#include "kernels/linalg/blas.hpp"

#include <cblas.h>
#include <sys/mman.h>

#include <condition_variable>
#include <limits>
#include <mutex>

#include "core/fail.hpp"

namespace pullback::kernels {
namespace {

constexpr std::size_t blas_buffer_bytes = 129 << 20;
// OpenBLAS's table has 50 entries or more.
constexpr int most_blas_buffers = 48;

struct BlasBuffers {
  std::mutex mutex;
  std::condition_variable returned;
  int mapped = 0, in_use = 0;
};

BlasBuffers& blas_buffers() {
  static BlasBuffers buffers;
  return buffers;
}

bool has_room_for_blas_buffers(int count) {
  const std::size_t bytes = count * blas_buffer_bytes;
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

}  // namespace

BlasTurn::BlasTurn() {
  auto& [mutex, returned, mapped, in_use] = blas_buffers();
  std::unique_lock lock(mutex);
  // Those that are inside may not have mapped their own buffers yet.
  if (in_use == mapped && mapped < most_blas_buffers && has_room_for_blas_buffers(in_use + 1))
    ++mapped;
  if (mapped == 0) {
    throw LimitError(
        Limit::system,
        fmt::format("out of memory: the system refused {} bytes for OpenBLAS.", blas_buffer_bytes));
  }
  returned.wait(lock, [] { return blas_buffers().in_use < blas_buffers().mapped; });
  ++in_use;
}

BlasTurn::~BlasTurn() {
  BlasBuffers& buffers = blas_buffers();
  const std::scoped_lock lock(buffers.mutex);
  --buffers.in_use;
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
