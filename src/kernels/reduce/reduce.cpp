#include "kernels/reduce/reduce.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/dispatch.hpp"
#include "kernels/reduce/wide_moments.hpp"
#include "kernels/tiling/block_loops.hpp"
#include "kernels/tiling/column_fold.hpp"

namespace pullback::kernels {
namespace {

template <Reduction reduction, class T>
T combine_integers(T a, T b) {
  // Unsigned arithmetic wraps.
  const auto wide = static_cast<std::uint64_t>(+a);
  if constexpr (reduction == Reduction::sum) return static_cast<T>(wide + b);
  if constexpr (reduction == Reduction::prod) return static_cast<T>(wide * b);
  if constexpr (reduction == Reduction::max) return std::max(a, b);
  if constexpr (reduction == Reduction::min) return std::min(a, b);
}

template <Reduction reduction, class T>
void fold_integers(const Block& block, const BlockOperands<T>& operands, T* results,
                   std::int64_t /*plane*/) {
  constexpr T identity = reduction == Reduction::max   ? std::numeric_limits<T>::lowest()
                         : reduction == Reduction::min ? std::numeric_limits<T>::max()
                                                       : T{reduction == Reduction::prod};
  std::fill_n(results, block.columns, identity);
  for (std::int64_t row = 0; row < block.rows; ++row) {
    for (std::int64_t column = 0; column < block.columns; ++column) {
      const T* x =
          operands.x + block.offset + row * block.row_stride + column * block.column_stride;
      T result = results[column];
      for (std::int64_t i = 0; i < block.run; ++i)
        result = combine_integers<reduction>(result, x[i]);
      results[column] = result;
    }
  }
}

template <class T>
BlockFold<T> fold_for(Reduction reduction) {
  using enum Reduction;
  if constexpr (std::is_floating_point_v<T>) {
    const BlockFolds<T>& folds = block_folds<T>();
    if (reduction == sum || reduction == prod) return reduction == sum ? folds.sum : folds.prod;
    return reduction == max ? folds.max : folds.min;
  } else {
    if (reduction == max) return fold_integers<max, T>;
    if (reduction == min) return fold_integers<min, T>;
    if constexpr (std::is_same_v<T, bool>) {
      fail("bool has no sum or product. Cast it to an integer dtype first.");
    } else {
      return reduction == sum ? fold_integers<sum, T> : fold_integers<prod, T>;
    }
  }
}

}  // namespace

ScratchKernel reduce_kernel(Reduction reduction, DType dtype, AroundAxis shape) {
  const auto plan = [&]<class T>() -> ScratchKernel {
    const BlockFold<T> combine = fold_for<T>(reduction);
    const ColumnFold<T> fold(lines_as_columns(shape), combine, combine);
    return {[fold](const Buffers& buffers) {
              fold({.x = buffers.input<T>()}, buffers.output<T>(),
                   reinterpret_cast<T*>(buffers.scratch));
            },
            fold.scratch_size() * sizeof(T)};
  };
  return dtype == boolean ? plan.operator()<bool>() : dispatch_numeric(dtype, plan);
}

ScratchKernel mean_kernel(DType dtype, AroundAxis shape) {
  ScratchKernel kernel = reduce_kernel(Reduction::sum, dtype, shape);
  kernel.run = dispatch_floating(dtype, [&]<class T>() -> Kernel {
    return [sum = kernel.run, shape](const Buffers& buffers) {
      sum(buffers);
      T* const y = buffers.output<T>();
      const auto count = static_cast<T>(shape.extent);
      parallel_for(shape.outer * shape.inner, 1, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i) {
          if (std::isfinite(y[i])) {
            y[i] /= count;
            continue;
          }
          const std::int64_t first = i / shape.inner * shape.extent * shape.inner + i % shape.inner;
          y[i] = static_cast<T>(
              wide_mean(Runs<T>{buffers.input<T>() + first, shape.extent, shape.inner, 1}));
        }
      });
    };
  });
  return kernel;
}

}  // namespace pullback::kernels
