#include "kernels/normalization/channel.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "core/dispatch.hpp"
#include "kernels/reduce/wide_moments.hpp"
#include "kernels/simd/streaming.hpp"
#include "kernels/tiling/block_loops.hpp"
#include "kernels/tiling/column_fold.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

BlockShape channels_as_columns(AroundAxis shape) {
  return {.batch = 1, .rows = shape.outer, .columns = shape.extent, .run = shape.inner};
}

// Applies a map and an epilogue to contiguous blocks.
template <class T>
class ChannelMap {
 public:
  ChannelMap(AroundAxis shape, BlockMap<T> map, Epilogue epilogue)
      : blocks_(contiguous_blocks(shape, epilogue.empty() ? task_size : cached_size)),
        map_(map),
        epilogue_(std::move(epilogue)),
        may_stream_(epilogue_.empty() &&
                    outgrows_cache(2 * shape.outer * shape.extent * shape.inner * element)),
        run_bytes_((shape.inner == 1 ? shape.extent : shape.inner) * element) {}

  void operator()(BlockOperands<T> in) const {
    // In place, the lines have been read anyway.
    in.streams = may_stream_ && in.y != in.x && in.y != in.dy && fills_lines(in.y, run_bytes_);
    blocks_.for_each([&](const Block& block, std::int64_t /*entry*/, std::int64_t /*part*/) {
      map_(block, in);
      epilogue_(in.y + block.offset, block.rows * block.columns * block.run);
    });
  }

 private:
  static constexpr std::int64_t element = sizeof(T);
  // An epilogue should find its block in the first-level cache.
  static constexpr std::int64_t task_size = 1 << 15, cached_size = 8192 / element;

  static BlockPartition contiguous_blocks(AroundAxis shape, std::int64_t size) {
    return {channels_as_columns(shape), size, size};
  }

  BlockPartition blocks_;
  BlockMap<T> map_;
  Epilogue epilogue_;
  bool may_stream_;
  std::int64_t run_bytes_;
};

// One pass sums the deviations d from a center, and their squares: variance = E[d^2] - E[d]^2. The
// center is the mean of the first eighth of the data. If that proves to be over a standard
// deviation off, so that the subtraction cancels more than a bit, the pass is repeated around the
// mean.
template <class T>
ScratchKernel plan_channel_moments(AroundAxis shape, std::optional<double> epsilon) {
  const BlockFolds<T>& folds = block_folds<T>();
  const AroundAxis sample{divide_up(shape.outer, 8), shape.extent, shape.inner};
  const ColumnFold<T> sum_sample(channels_as_columns(sample), folds.sum, folds.sum);
  const ColumnFold<T> sum_deviations(channels_as_columns(shape), folds.moments, folds.sum, 2);
  const std::int64_t channels = shape.extent;
  const auto sample_count = static_cast<double>(sample.outer * sample.inner);
  const auto count = static_cast<double>(shape.outer * shape.inner);
  const auto run = [=](const Buffers& buffers) {
    const T* x = buffers.input<T>();
    T* mean = buffers.output<T>(0);
    T* variance = buffers.output<T>(1);
    T* sums = reinterpret_cast<T*>(buffers.scratch);
    T* partials = sums + 2 * channels;
    sum_sample({.x = x}, mean, partials);
    for (std::int64_t c = 0; c < channels; ++c) mean[c] = static_cast<T>(mean[c] / sample_count);
    bool centered = false;
    for (int pass = 0; pass < 2 && !centered; ++pass) {
      // An infinite center would turn an infinite mean into NaN.
      std::replace_if(mean, mean + channels, [](T center) { return !std::isfinite(center); }, T{0});
      sum_deviations({.x = x, .center = mean}, sums, partials);
      centered = true;
      for (std::int64_t c = 0; c < channels; ++c) {
        const double shift = sums[c] / count;
        const double spread = sums[channels + c] / count - shift * shift;
        mean[c] = static_cast<T>(mean[c] + shift);
        variance[c] = spread < 0 ? 0 : static_cast<T>(spread);
        if (shift * shift > spread) centered = false;
      }
    }
    for (std::int64_t c = 0; c < channels; ++c) {
      long double spread = variance[c];
      if (!is_in_range<T>(variance[c] + epsilon.value_or(1))) {
        const Runs<T> channel{x + c * shape.inner, shape.outer, channels * shape.inner,
                              shape.inner};
        const long double center = wide_mean(channel);
        spread = wide_variance(channel, center);
        mean[c] = static_cast<T>(center);
        variance[c] = static_cast<T>(spread);
      }
      if (epsilon) buffers.output<T>(2)[c] = static_cast<T>(std::sqrt(spread + *epsilon));
    }
  };
  const std::size_t partials = std::max(sum_sample.scratch_size(), sum_deviations.scratch_size());
  return {run, (2 * channels + partials) * sizeof(T)};
}

template <class T>
ScratchKernel plan_batch_norm_backward(AroundAxis shape) {
  const BlockFolds<T>& folds = block_folds<T>();
  const ColumnFold<T> sum_gradients(channels_as_columns(shape), folds.gradients, folds.sum, 2);
  const ChannelMap<T> correct(shape, block_maps<T>().corrected_gradient, {});
  const std::int64_t channels = shape.extent;
  const auto count = static_cast<double>(shape.outer * shape.inner);
  const auto run = [=](const Buffers& buffers) {
    // The two planes of sums turn into the first two coefficients.
    T* offset = reinterpret_cast<T*>(buffers.scratch);
    T* slope = offset + channels;
    T* gain = slope + channels;
    const BlockOperands<T> operands{.x = buffers.input<T>(1),
                                    .dy = buffers.input<T>(0),
                                    .y = buffers.output<T>(0),
                                    .center = buffers.input<T>(3),
                                    .scale = slope,
                                    .bias = offset,
                                    .gain = gain};
    sum_gradients(operands, offset, gain + channels);
    GradientCorrection<T>{offset, slope, gain}.from_sums(channels, count, buffers.input<T>(2),
                                                         buffers.input<T>(4), buffers);
    correct(operands);
  };
  return {run, (3 * channels + sum_gradients.scratch_size()) * sizeof(T)};
}

}  // namespace

Kernel affine_channel_kernel(DType dtype, AroundAxis shape, Epilogue epilogue) {
  return dispatch_floating(dtype, [&]<class T>() -> Kernel {
    const ChannelMap<T> map(shape, block_maps<T>().affine, std::move(epilogue));
    return [map](const Buffers& buffers) {
      map({.x = buffers.input<T>(0),
           .y = buffers.output<T>(),
           .scale = buffers.input<T>(1),
           .bias = buffers.input<T>(2)});
    };
  });
}

Kernel centered_affine_kernel(DType dtype, AroundAxis shape, Epilogue epilogue) {
  return dispatch_floating(dtype, [&]<class T>() -> Kernel {
    const ChannelMap<T> map(shape, block_maps<T>().centered_affine, std::move(epilogue));
    return [map](const Buffers& buffers) {
      map({.x = buffers.input<T>(0),
           .y = buffers.output<T>(),
           .center = buffers.input<T>(1),
           .scale = buffers.input<T>(2),
           .bias = buffers.input<T>(3)});
    };
  });
}

ScratchKernel channel_moments_kernel(DType dtype, AroundAxis shape, std::optional<double> epsilon) {
  return dispatch_floating(dtype,
                           [&]<class T>() { return plan_channel_moments<T>(shape, epsilon); });
}

ScratchKernel batch_norm_backward_kernel(DType dtype, AroundAxis shape) {
  return dispatch_floating(dtype, [&]<class T>() { return plan_batch_norm_backward<T>(shape); });
}

}  // namespace pullback::kernels
