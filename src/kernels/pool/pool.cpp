#include "kernels/pool/pool.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "core/dispatch.hpp"
#include "kernels/pool/pool_loops.hpp"
#include "kernels/tiling/offsets.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

/// The taps of an output position that read input positions [begin, end).
Range taps_within(const WindowAxis& axis, std::int64_t output, std::int64_t begin,
                  std::int64_t end) {
  const std::int64_t start = output * axis.stride - axis.pad_before;
  const auto taps_before = [&](std::int64_t position) {
    return std::min(axis.kernel,
                    divide_up(std::max<std::int64_t>(0, position - start), axis.dilation));
  };
  return {taps_before(begin), taps_before(end) - taps_before(begin)};
}

/// The windows of one image, with the padding cut off.
struct PoolPlan {
  PoolPlan(const PoolShape& shape, bool count_padding)
      : batch(shape.batch), channels(shape.channels), image_size(shape.channels) {
    for (std::size_t i = shape.window.size(); i-- > 0;)
      add_outer_axis(shape.window[i], count_padding);
  }

  void add_outer_axis(const WindowAxis& axis, bool count_padding) {
    const std::vector<PoolWindow> inner_windows = std::exchange(windows, {});
    const Offsets inner_taps = std::exchange(taps, {});
    check_table(axis.output, inner_windows.size() * sizeof(PoolWindow));
    // Windows that are cut to the same shape share their offsets.
    std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> shapes;
    for (std::int64_t output = 0; output < axis.output; ++output) {
      const Range inside = taps_within(axis, output, 0, axis.input);
      const Range counted =
          count_padding ? taps_within(axis, output, -axis.pad_before, axis.input + axis.pad_after)
                        : inside;
      const std::int64_t first =
          output * axis.stride - axis.pad_before + inside.begin * axis.dilation;
      for (const PoolWindow& inner : inner_windows) {
        const std::int64_t tap_count = inside.size * inner.tap_count;
        const auto [entry, is_new] =
            shapes.try_emplace({tap_count, inner.first_tap}, std::ssize(taps));
        if (is_new) {
          const auto begin = inner_taps.begin() + inner.first_tap;
          const Offsets added =
              nested_offsets(strided_offsets(inside.size, axis.dilation * image_size),
                             {begin, begin + inner.tap_count});
          check_table(std::ssize(taps) + std::ssize(added), sizeof(std::int64_t));
          taps.insert(taps.end(), added.begin(), added.end());
        }
        windows.push_back({inner.origin + first * image_size, entry->second, tap_count,
                           std::max<std::int64_t>(1, inner.divisor * counted.size)});
      }
    }
    image_size *= axis.input;
    kernel_size *= axis.kernel;
    tiles_image = tiles_image && axis.dilation == 1 && axis.stride == axis.kernel &&
                  axis.output * axis.stride - axis.pad_before >= axis.input;
  }

  std::int64_t batch;
  std::int64_t channels;
  std::int64_t image_size;
  std::int64_t kernel_size = 1;
  /// Whether each position lies in exactly one window.
  bool tiles_image = true;
  std::vector<PoolWindow> windows = {{.origin = 0, .first_tap = 0, .tap_count = 1, .divisor = 1}};
  Offsets taps = {0};
};

/// A forward kernel takes images and gives a pooled tensor. A backward one takes a pooled tensor
/// first, and gives an image.
enum class PoolDirection { forward, backward };

template <class T>
Kernel pool_kernel(typename PoolLoops<T>::Loop loop, PoolDirection direction, int input_count,
                   PoolPlan plan) {
  const bool backward = direction == PoolDirection::backward;
  const bool accumulate = backward && !plan.tiles_image;
  // Windows that add to the same positions stay in one task, so then only channels divide an image.
  constexpr std::int64_t task_elements = 1 << 14;
  constexpr std::int64_t task_channels = 64;
  const std::int64_t count = std::ssize(plan.windows);
  const std::int64_t window_cost = std::max<std::int64_t>(1, plan.kernel_size * plan.channels);
  const Partition window_parts =
      accumulate ? Partition{count, 1, 1} : partition(count, divide_up(task_elements, window_cost));
  const Partition channel_parts =
      accumulate ? partition(plan.channels, task_channels, 16) : Partition{plan.channels, 1, 1};
  const std::int64_t parts = window_parts.parts * channel_parts.parts;
  if (parts == 0) return [](const Buffers&) {};
  const std::int64_t cost = count * window_cost / parts;

  return [=, plan = std::move(plan)](const Buffers& buffers) {
    parallel_for(plan.batch * parts, cost, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t task = begin; task < end; ++task) {
        const Range windows = window_parts[task % parts / channel_parts.parts];
        const Range channels = channel_parts[task % channel_parts.parts];
        const std::int64_t image = task / parts * plan.image_size + channels.begin;
        const std::int64_t pooled =
            (task / parts * count + windows.begin) * plan.channels + channels.begin;
        const PoolBlock<T> block{
            .windows = plan.windows.data() + windows.begin,
            .window_count = windows.size,
            .taps = plan.taps.data(),
            .channels = channels.size,
            .stride = plan.channels,
            .inputs = {buffers.input<T>(0) + (backward ? pooled : image),
                       input_count > 1 ? buffers.input<T>(1) + image : nullptr},
            .output = buffers.output<T>() + (backward ? image : pooled),
            .accumulate = accumulate};
        for (std::int64_t i = 0; accumulate && i < plan.image_size; i += plan.channels) {
          std::fill_n(block.output + i, channels.size, T{0});
        }
        loop(block);
      }
    });
  };
}

template <class T>
void integer_max_pool(const PoolBlock<T>& block) {
  for (std::int64_t i = 0; i < block.window_count; ++i) {
    const PoolWindow& window = block.windows[i];
    T* const y = block.output + i * block.stride;
    std::fill_n(y, block.channels, std::numeric_limits<T>::lowest());
    for (std::int64_t tap = 0; tap < window.tap_count; ++tap) {
      const T* const x = block.inputs[0] + window.origin + block.taps[window.first_tap + tap];
      for (std::int64_t c = 0; c < block.channels; ++c) y[c] = std::max(y[c], x[c]);
    }
  }
}

}  // namespace

Kernel max_pool_kernel(DType dtype, const PoolShape& shape) {
  return dispatch_numeric(dtype, [&]<class T>() {
    if constexpr (std::is_integral_v<T>) {
      return pool_kernel<T>(integer_max_pool<T>, PoolDirection::forward, 1, {shape, false});
    } else {
      return pool_kernel<T>(pool_loops<T>().max, PoolDirection::forward, 1, {shape, false});
    }
  });
}

Kernel max_pool_backward_kernel(DType dtype, const PoolShape& shape) {
  return dispatch_floating(dtype, [&]<class T>() {
    return pool_kernel<T>(pool_loops<T>().max_backward, PoolDirection::backward, 2, {shape, false});
  });
}

Kernel max_pool_select_kernel(DType dtype, const PoolShape& shape) {
  return dispatch_floating(dtype, [&]<class T>() {
    return pool_kernel<T>(pool_loops<T>().max_select, PoolDirection::forward, 2, {shape, false});
  });
}

Kernel average_pool_kernel(DType dtype, const PoolShape& shape, bool count_padding) {
  return dispatch_floating(dtype, [&]<class T>() {
    return pool_kernel<T>(pool_loops<T>().average, PoolDirection::forward, 1,
                          {shape, count_padding});
  });
}

Kernel average_pool_backward_kernel(DType dtype, const PoolShape& shape, bool count_padding) {
  return dispatch_floating(dtype, [&]<class T>() {
    return pool_kernel<T>(pool_loops<T>().average_backward, PoolDirection::backward, 1,
                          {shape, count_padding});
  });
}

}  // namespace pullback::kernels
