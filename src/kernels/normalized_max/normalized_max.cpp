#include "kernels/normalized_max/normalized_max.hpp"

#include <algorithm>
#include <ranges>

#include "core/memory.hpp"
#include "kernels/normalization/channel.hpp"
#include "kernels/normalized_max/loops.hpp"
#include "kernels/reduce/reduce.hpp"
#include "kernels/tiling/offsets.hpp"

namespace pullback::kernels {
namespace {

class NormalizedMaxPlan {
 public:
  explicit NormalizedMaxPlan(const NormalizedMax& layer)
      : layer_(layer), channels_(layer.pool.channels), image_size_(channels_) {
    for (const WindowAxis& axis : std::views::reverse(layer.pool.window)) {
      origins_ = nested_offsets(strided_offsets(axis.output, axis.kernel * image_size_), origins_);
      taps_ = nested_offsets(strided_offsets(axis.kernel, image_size_), taps_);
      image_size_ *= axis.input;
    }
    // A task adds up its windows in turn, so few keep that accurate; many keep the sums few.
    const std::int64_t fitting = (1 << 15) / (channels_ * std::ssize(taps_));
    tasks_ = partition(layer.pool.batch * std::ssize(origins_),
                       std::clamp<std::int64_t>(fitting, 32, 256));
  }

  std::int64_t tasks() const { return tasks_.parts; }
  std::int64_t channels() const { return channels_; }
  std::int64_t columns() const { return channels_ / layer_.groups; }
  std::int64_t channel_size() const { return tasks_.extent * std::ssize(taps_); }

  // Where a channel lies in [members, columns].
  std::int64_t by_member(std::int64_t channel) const {
    return channel % layer_.groups * columns() + channel / layer_.groups;
  }

  // Takes the first four inputs, and room for three values a channel.
  NormalizedMaxOperands operands(const Buffers& buffers, float* affine) const {
    for (std::int64_t c = 0; c < channels_; ++c) {
      float* const coefficients = affine + by_member(c);
      for (int i = 0; i < 3; ++i) coefficients[i * channels_] = buffers.input<float>(1 + i)[c];
    }
    return {.origins = origins_.data(),
            .origin_count = std::ssize(origins_),
            .image_size = image_size_,
            .taps = taps_.data(),
            .tap_count = std::ssize(taps_),
            .columns = columns(),
            .relu = layer_.relu,
            .share_ties = layer_.share_ties,
            .x = buffers.input<float>(0),
            .output = buffers.output<float>(),
            .affine = affine,
            .mean = buffers.input<float>(1)};
  }

  // Calls `body(task, windows)` in parallel.
  template <class Body>
  void for_each_task(const Body& body) const {
    const std::int64_t cost = tasks_.longest() * std::ssize(taps_) * channels_;
    parallel_for(tasks(), cost, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t task = begin; task < end; ++task) body(task, tasks_[task]);
    });
  }

 private:
  NormalizedMax layer_;
  std::int64_t channels_, image_size_;
  Offsets origins_ = {0}, taps_ = {0};
  Partition tasks_{};
};

}  // namespace

ScratchKernel normalized_max_kernel(const NormalizedMax& layer, Epilogue epilogue) {
  const auto run = [plan = NormalizedMaxPlan(layer), loops = normalized_max_loops(layer.groups),
                    epilogue = std::move(epilogue)](const Buffers& buffers) {
    const auto in = plan.operands(buffers, reinterpret_cast<float*>(buffers.scratch));
    plan.for_each_task([&](std::int64_t /*task*/, Range windows) {
      loops.forward(in, windows);
      epilogue(in.output + windows.begin * in.columns, windows.size * in.columns);
    });
  };
  return {run, 3 * layer.pool.channels * sizeof(float)};
}

ScratchKernel normalized_max_backward_kernel(const NormalizedMax& layer) {
  const NormalizedMaxPlan plan(layer);
  const std::int64_t channels = plan.channels();
  const ScratchKernel merge =
      reduce_kernel(Reduction::sum, float32, {1, plan.tasks(), 2 * channels});
  // Each task's sums have cache lines of their own if the channels allow it.
  const std::int64_t partial_count = plan.tasks() * 2 * channels;
  const std::int64_t own_count = partial_count + 8 * channels;
  const std::int64_t own_bytes =
      round_up(own_count * std::int64_t{sizeof(float)}, memory_alignment);
  const auto run = [=, loops = normalized_max_loops(layer.groups)](const Buffers& buffers) {
    float* const partials = reinterpret_cast<float*>(buffers.scratch);
    float* const sums = partials + partial_count;
    const GradientCorrection<float> correction{sums + 2 * channels, sums + 3 * channels,
                                               sums + 4 * channels};
    NormalizedMaxOperands in = plan.operands(buffers, sums + 5 * channels);
    in.dy = buffers.input<float>(4);
    in.offset = correction.offset;
    in.slope = correction.slope;
    in.gain = correction.gain;

    plan.for_each_task([&](std::int64_t task, Range windows) {
      std::fill_n(partials + task * 2 * channels, 2 * channels, 0.0F);
      loops.sum_gradients(in, windows, partials + task * 2 * channels);
    });
    const void* const terms = partials;
    void* const totals = sums;
    merge.run({&terms, &totals, buffers.scratch + own_bytes});
    for (std::int64_t c = 0; c < channels; ++c) {
      const float* const sum = sums + plan.by_member(c);
      correction.offset[c] = sum[0];
      correction.slope[c] = sum[channels];
    }
    correction.from_sums(channels, static_cast<double>(plan.channel_size()),
                         buffers.input<float>(5), buffers.input<float>(6), buffers);
    plan.for_each_task([&](std::int64_t /*task*/, Range windows) { loops.backward(in, windows); });
  };
  return {run, own_bytes + merge.scratch_bytes};
}

}  // namespace pullback::kernels
