#include "kernels/linalg/matrix_batch.hpp"

#include <algorithm>
#include <mutex>
#include <string>
#include <utility>

#include "core/checked.hpp"
#include "core/fail.hpp"
#include "kernels/linalg/blas.hpp"

namespace pullback::kernels {
namespace {

std::string describe_matrix(Ints batch, std::int64_t index) {
  if (batch.empty()) return "the matrix";
  for (std::size_t axis = batch.size(); axis-- > 0;) {
    index /= std::exchange(batch[axis], index % batch[axis]);
  }
  return "the matrix at batch index " + to_string(to_shape(batch));
}

}  // namespace

BatchPlan::BatchPlan(MatrixBatch shape) : shape_(std::move(shape)) { use_serial_blas(); }

ScratchKernel BatchPlan::kernel(std::function<bool(const MatrixTask&)> body,
                                std::string_view failure) const {
  return kernel_with_reasons(
      [body = std::move(body), failure = std::string(failure)](const MatrixTask& task) {
        return body(task) ? std::string_view() : std::string_view(failure);
      });
}

ScratchKernel BatchPlan::kernel_with_reasons(
    std::function<std::string_view(const MatrixTask&)> body) const {
  const std::int64_t count = checked_product(shape_.batch);
  const std::int64_t cost =
      256 + shape_.rows * shape_.columns * std::min(shape_.rows, shape_.columns);
  const std::int64_t grain = std::max<std::int64_t>(1, (1 << 15) / cost);
  const std::int64_t tasks = divide_up(count, grain);
  // With fewer tasks than threads, each task has a workspace rather than each thread.
  const bool by_task = tasks < shape_.threads;
  const auto run = [=, batch = shape_.batch, bytes = bytes_,
                    body = std::move(body)](const Buffers& buffers) {
    std::mutex mutex;
    std::int64_t first_failed = count;
    std::string_view failure;
    parallel_tasks(tasks, [&](std::int64_t task, int worker) {
      const BlasTurn turn;
      std::byte* workspace = buffers.scratch + (by_task ? task : worker) * bytes;
      for (std::int64_t i = task * grain; i < std::min(count, (task + 1) * grain); ++i) {
        const std::string_view reason = body({buffers, workspace, i});
        if (reason.empty()) continue;
        const std::scoped_lock lock(mutex);
        if (i < first_failed) failure = reason;
        first_failed = std::min(first_failed, i);
      }
    });
    if (first_failed < count) fail("{} {}", describe_matrix(batch, first_failed), failure);
  };
  return {run, bytes_ * (by_task ? tasks : shape_.threads)};
}

}  // namespace pullback::kernels
