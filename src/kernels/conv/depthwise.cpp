#include "kernels/conv/depthwise.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/dispatch.hpp"
#include "kernels/conv/group_loops.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

// Of a gather whose groups have so many channels of the source and of the target.
GroupLanes lanes_for(std::int64_t groups, std::int64_t inputs, std::int64_t outputs) {
  GroupLanes all{inputs};
  const std::int64_t lanes = narrow_group_loops().lanes;
  const std::int64_t together = lanes / std::max(inputs, outputs);
  for (std::int64_t first = 0; first < groups && inputs * outputs > 1; first += together) {
    GroupLanes::Chunk& chunk = all.chunks.emplace_back();
    chunk.source = std::min(first * inputs, groups * inputs - lanes);
    chunk.target = std::min(first * outputs, groups * outputs - lanes);
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const std::int64_t group = (chunk.target + lane) / outputs;
      if (group < first || group >= first + together) continue;
      chunk.origins[lane] = static_cast<std::int32_t>(group * inputs - chunk.source);
      chunk.is_own[lane] = 1;
    }
  }
  return all;
}

template <class T>
class StencilPass {
 public:
  StencilPass(const ConvShape& shape, Stencil stencil, GroupLanes groups, Epilogue epilogue = {})
      : stencil_(std::move(stencil)),
        groups_(std::move(groups)),
        epilogue_(std::move(epilogue)),
        rows_(shape.batch * std::ssize(stencil_.rows)),
        taps_(tap_count(shape) * groups_.inputs) {
    constexpr std::size_t cached_bytes = 1 << 20;
    const std::int64_t source = shape.batch * stencil_.source_image_size;
    const std::int64_t target = rows_ * stencil_.row_size;
    if (target > 0 && (source + target) * sizeof(T) > cached_bytes) {
      stencil_.lookahead_ratio = std::clamp<std::int64_t>(divide_up(source, target), 1, taps_);
    }
  }

  std::int64_t weight_count() const { return taps_ * stencil_.channels; }

  /// [channels, taps] -> [taps, channels]
  const T* transposed(const T* weights, std::byte* scratch) const {
    T* const result = reinterpret_cast<T*>(scratch);
    for (std::int64_t tap = 0; tap < taps_; ++tap) {
      for (std::int64_t c = 0; c < stencil_.channels; ++c) {
        result[tap * stencil_.channels + c] = weights[c * taps_ + tap];
      }
    }
    return result;
  }

  /// The same for the gather of the gradient, whose inputs are the `groups`' output channels.
  const T* reversed(const T* weights, std::int64_t groups, std::byte* scratch) const {
    T* const result = reinterpret_cast<T*>(scratch);
    const std::int64_t own = stencil_.channels / groups, taps = taps_ / groups_.inputs;
    for (std::int64_t row = 0; row < taps_; ++row) {
      const std::int64_t tap = row / groups_.inputs, input = row % groups_.inputs;
      for (std::int64_t group = 0; group < groups; ++group) {
        const T* const from = weights + ((group * groups_.inputs + input) * taps + tap) * own;
        for (std::int64_t c = 0; c < own; ++c) result[(row * groups + group) * own + c] = from[c];
      }
    }
    return result;
  }

  void weigh(const T* source, const T* taps, const T* bias, T* target) const {
    const StencilWeights<T> weights{taps, bias, as_clamp<T>(epilogue_)};
    const std::int64_t size = stencil_.row_size;
    parallel_for(rows_, size * divide_up(taps_, 3), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        if (groups_.chunks.empty()) {
          loops_.weigh(stencil_, row(i), image(source, i), weights, target + i * size);
        } else if constexpr (std::is_same_v<T, float>) {
          narrow_.weigh(groups_, stencil_, row(i), image(source, i), weights, target + i * size);
        }
      }
      if (!weights.clamp) epilogue_(target + begin * size, (end - begin) * size);
    });
  }

  /// The rows of each partial sum, which are enough to outweigh adding it to the others.
  Partition parts() const {
    constexpr std::int64_t least_positions = 256;
    const std::int64_t positions = rows_ * stencil_.row_size / stencil_.channels;
    return {rows_, 1, partial_sums(positions / least_positions)};
  }

  /// The result is [channels, taps].
  void correlate(const T* source, const T* target, T* result, T* sums) const {
    const Partition rows = parts();
    const std::int64_t size = weight_count();
    parallel_tasks(rows.parts, [&](std::int64_t part, int /*worker*/) {
      std::fill_n(sums + part * size, size, T{0});
      const Range range = rows[part];
      for (std::int64_t i = range.begin; i < range.begin + range.size; ++i) {
        const T* const own = target + i * stencil_.row_size;
        if (groups_.chunks.empty()) {
          loops_.correlate(stencil_, row(i), image(source, i), own, sums + part * size);
        } else if constexpr (std::is_same_v<T, float>) {
          narrow_.correlate(groups_, stencil_, row(i), image(source, i), own, sums + part * size);
        }
      }
    });
    parallel_for(stencil_.channels, taps_ * rows.parts, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t tap = 0; tap < taps_; ++tap) {
        for (std::int64_t c = begin; c < end; ++c) {
          T sum = 0;
          for (std::int64_t part = 0; part < rows.parts; ++part) {
            sum += sums[part * size + tap * stencil_.channels + c];
          }
          result[c * taps_ + tap] = sum;
        }
      }
    });
  }

 private:
  const Stencil::Row& row(std::int64_t index) const {
    return stencil_.rows[index % std::ssize(stencil_.rows)];
  }
  const T* image(const T* source, std::int64_t row) const {
    return source + row / std::ssize(stencil_.rows) * stencil_.source_image_size;
  }

  StencilLoops<T> loops_ = stencil_loops<T>();
  GroupLoops narrow_ = narrow_group_loops();
  Stencil stencil_;
  GroupLanes groups_;
  Epilogue epilogue_;
  std::int64_t rows_;
  /// Each counts once for each input channel of a group.
  std::int64_t taps_;
};

template <class T>
StencilPass<T> forward_pass(const ConvShape& shape, Epilogue epilogue = {}) {
  const auto [batch, inputs, outputs, groups, window] = shape;
  return {shape, make_stencil(forward_gather(window), outputs, inputs),
          lanes_for(groups, inputs / groups, outputs / groups), std::move(epilogue)};
}

}  // namespace

bool runs_as_stencil(DType dtype, const ConvShape& shape) {
  if (is_depthwise(shape)) return true;
  const std::int64_t lanes = narrow_group_loops().lanes;
  const auto [fewer, more] = std::minmax(shape.input_channels, shape.output_channels);
  return dtype == float32 && shape.groups > 1 && fewer >= lanes && more <= lanes * shape.groups;
}

ScratchKernel depthwise_kernel(DType dtype, const ConvShape& shape, bool packed,
                               Epilogue epilogue) {
  return dispatch_floating(dtype, [&]<class T>() -> ScratchKernel {
    StencilPass<T> pass = forward_pass<T>(shape, std::move(epilogue));
    const std::size_t scratch_bytes = packed ? 0 : pass.weight_count() * sizeof(T);
    return {[packed, pass = std::move(pass)](const Buffers& buffers) {
              const T* const w = buffers.input<T>(1);
              pass.weigh(buffers.input<T>(0), packed ? w : pass.transposed(w, buffers.scratch),
                         buffers.input<T>(2), buffers.output<T>());
            },
            scratch_bytes};
  });
}

ScratchKernel depthwise_input_gradient_kernel(DType dtype, const ConvShape& shape) {
  return dispatch_floating(dtype, [&]<class T>() -> ScratchKernel {
    const std::int64_t groups = shape.groups;
    const std::int64_t inputs = shape.input_channels, outputs = shape.output_channels;
    StencilPass<T> pass(shape, make_stencil(backward_gather(shape.window), inputs, outputs),
                        lanes_for(groups, outputs / groups, inputs / groups));
    const std::size_t scratch_bytes = pass.weight_count() * sizeof(T);
    return {[groups, pass = std::move(pass)](const Buffers& buffers) {
              pass.weigh(buffers.input<T>(0),
                         pass.reversed(buffers.input<T>(1), groups, buffers.scratch), nullptr,
                         buffers.output<T>());
            },
            scratch_bytes};
  });
}

ScratchKernel depthwise_weight_gradient_kernel(DType dtype, const ConvShape& shape) {
  return dispatch_floating(dtype, [&]<class T>() -> ScratchKernel {
    StencilPass<T> pass = forward_pass<T>(shape);
    const std::size_t scratch_bytes = pass.parts().parts * pass.weight_count() * sizeof(T);
    return {[pass = std::move(pass)](const Buffers& buffers) {
              pass.correlate(buffers.input<T>(1), buffers.input<T>(0), buffers.output<T>(),
                             reinterpret_cast<T*>(buffers.scratch));
            },
            scratch_bytes};
  });
}

Kernel fold_windows_kernel(DType dtype, const ConvShape& shape) {
  // A depthwise gather with weights of one, in which each tap has channels of its own.
  const std::int64_t window_size = tap_count(shape) * shape.input_channels;
  Stencil stencil = make_stencil(backward_gather(shape.window), shape.input_channels, window_size);
  for (std::vector<StencilRun>& runs : stencil.patterns) {
    for (StencilRun& run : runs) {
      run.slides = false;
      for (StencilTap& tap : run.taps) tap.source += std::exchange(tap.weight, 0);
    }
  }
  return dispatch_floating(dtype, [&]<class T>() -> Kernel {
    return [pass = StencilPass<T>(shape, std::move(stencil), {1}),
            ones = std::vector<T>(shape.input_channels, 1)](const Buffers& buffers) {
      pass.weigh(buffers.input<T>(0), ones.data(), nullptr, buffers.output<T>());
    };
  });
}

}  // namespace pullback::kernels
