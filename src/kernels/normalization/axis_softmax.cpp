#include "kernels/normalization/axis_softmax.hpp"

#include <algorithm>
#include <cmath>

#include "core/dispatch.hpp"
#include "kernels/normalization/softmax.hpp"
#include "kernels/tiling/block_loops.hpp"

namespace pullback::kernels {
namespace {

// Softmax passes three times over a block, which should stay in the first-level cache.
constexpr std::int64_t softmax_block_size = 4096;
constexpr std::int64_t softmax_most_columns = 256;

template <class T>
void softmax_block(bool logarithm, const BlockFolds<T>& folds, const BlockMaps<T>& maps,
                   const Block& block, const T* x, T* y) {
  T maxima[softmax_most_columns];
  T sums[softmax_most_columns];
  folds.max(block, {.x = x}, maxima, 0);
  folds.exponentials(block, {.x = x, .y = logarithm ? nullptr : y, .center = maxima}, sums, 0);
  if (logarithm) {
    T ones[softmax_most_columns];
    std::fill_n(ones, block.columns, T{1});
    for (std::int64_t i = 0; i < block.columns; ++i) sums[i] = -std::log(sums[i]);
    maps.centered_affine(block, {.x = x, .y = y, .center = maxima, .scale = ones, .bias = sums});
  } else {
    for (std::int64_t i = 0; i < block.columns; ++i) sums[i] = 1 / sums[i];
    maps.scale(block, {.x = y, .y = y, .scale = sums});
  }
}

template <class T>
ScratchKernel short_row_softmax(AroundAxis shape) {
  return {[shape, softmax = softmax_routines<T>().softmax](const Buffers& buffers) {
    parallel_for(shape.outer, 4 * shape.extent, [&](std::int64_t begin, std::int64_t end) {
      const T one = 1;
      softmax(buffers.input<T>() + begin * shape.extent, buffers.output<T>() + begin * shape.extent,
              end - begin, shape.extent, &one, 0);
    });
  }};
}

}  // namespace

ScratchKernel softmax_kernel(bool logarithm, DType dtype, AroundAxis shape) {
  if (!logarithm && shape.inner == 1 && shape.extent <= longest_short_row) {
    return dispatch_floating(dtype, [&]<class T>() { return short_row_softmax<T>(shape); });
  }
  // Adjacent columns come in whole cache lines, however long the axis.
  const std::int64_t unit = shape.inner == 1 ? 1 : 32;
  const std::int64_t fitting = softmax_block_size / std::max<std::int64_t>(1, shape.extent);
  const auto blocks = BlockPartition::whole_columns(
      lines_as_columns(shape), std::clamp(fitting / unit * unit, unit, softmax_most_columns));
  return dispatch_floating(dtype, [&]<class T>() -> ScratchKernel {
    return {[logarithm, blocks, folds = &block_folds<T>(),
             maps = &block_maps<T>()](const Buffers& buffers) {
      blocks.for_each([&](Block block, std::int64_t /*entry*/, std::int64_t /*part*/) {
        block.first_column = 0;  // The coefficients are the block's own.
        softmax_block(logarithm, *folds, *maps, block, buffers.input<T>(), buffers.output<T>());
      });
    }};
  });
}

}  // namespace pullback::kernels
