#include "kernels/normalization/rows.hpp"

#include <algorithm>

#include "core/dispatch.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

// A task sums dscale and dbias over this many rows in their own dtype, and then in double.
constexpr std::int64_t rows_per_chain = 32;

template <class T>
ScratchKernel plan_normalization_backward(std::int64_t rows, RowNormalization how) {
  const std::int64_t length = how.length;
  const std::int64_t parts = std::min(rows * length >> 14, rows / 16);
  const Partition tasks{rows, 1, partial_sums(parts)};
  // Each task has a total and a chain of both sums, in cache lines of its own.
  const std::int64_t room = round_up(2 * length, 16);
  const auto run = [=, backward = normalization_routines<T>().backward](const Buffers& buffers) {
    auto* const totals = reinterpret_cast<double*>(buffers.scratch);
    T* const chains = reinterpret_cast<T*>(totals + tasks.parts * room);
    parallel_tasks(tasks.parts, [&](std::int64_t task, int /*worker*/) {
      double* const total = totals + task * room;
      T* const chain = chains + task * room;
      std::fill_n(total, room, 0.0);
      const std::int64_t end = tasks[task].begin + tasks[task].size;
      for (std::int64_t row = tasks[task].begin; row < end;) {
        std::fill_n(chain, room, T{0});
        for (const std::int64_t last = std::min(end, row + rows_per_chain); row < last; ++row) {
          const std::int64_t at = row * length;
          backward(how, buffers.input<T>(0) + at, buffers.input<T>(1) + at, buffers.input<T>(2),
                   buffers.output<T>() + at, chain, chain + length);
        }
        for (std::int64_t i = 0; i < room; ++i) total[i] += chain[i];
      }
    });
    for (std::int64_t task = 1; task < tasks.parts; ++task) {
      for (std::int64_t i = 0; i < room; ++i) totals[i] += totals[task * room + i];
    }
    for (std::int64_t i = 0; i < length; ++i) {
      buffers.output<T>(1)[i] = static_cast<T>(totals[i]);
      buffers.output<T>(2)[i] = static_cast<T>(totals[length + i]);
    }
  };
  return {run, tasks.parts * room * (sizeof(double) + sizeof(T))};
}

}  // namespace

Kernel normalization_kernel(DType dtype, std::int64_t rows, RowNormalization how) {
  return dispatch_floating(dtype, [&]<class T>() -> Kernel {
    return [rows, how, forward = normalization_routines<T>().forward](const Buffers& buffers) {
      parallel_for(rows, 2 * how.length, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t at = begin * how.length; at < end * how.length; at += how.length) {
          forward(how, buffers.input<T>() + at, buffers.input<T>(1), buffers.input<T>(2),
                  buffers.output<T>() + at);
        }
      });
    };
  });
}

ScratchKernel normalization_backward_kernel(DType dtype, std::int64_t rows, RowNormalization how) {
  return dispatch_floating(dtype,
                           [&]<class T>() { return plan_normalization_backward<T>(rows, how); });
}

}  // namespace pullback::kernels
