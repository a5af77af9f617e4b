#include "ops/kit/channels.hpp"

#include "ops/kit/copying.hpp"
#include "ops/kit/mapped_axes.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {

std::int64_t channel_axis(const Node& op) {
  require_min_rank(op.input(), op.op().inputs[0].name, 2);
  return op.choice<Layout>("layout") == Layout::NCHW ? 1 : op.input().rank() - 1;
}

kernels::AroundAxis around_channels(const Node& op) {
  return around_axis(op.input().shape(), channel_axis(op));
}

void require_channel_vectors(const Node& op, std::size_t first) {
  const Var x = op.input();
  const Dim& channels = x.dim(channel_axis(op));
  const bool channels_first = op.choice<Layout>("layout") == Layout::NCHW;
  for (std::size_t i = first; i < op.inputs().size(); ++i) {
    const Var vector = op.input(i);
    if (!vector.exists() || !differ(vector.shape(), Shape{channels})) continue;
    const bool fits_other = vector.shape() == Shape{x.dim(channels_first ? -1 : 1)};
    fail("{} is {}, but {} has {} channels in layout {}. Give it shape [{}]{}.",
         op.op().inputs[i].name, vector, x, channels, op.text("layout"), channels,
         !fits_other      ? ""
         : channels_first ? ", or use layout NHWC"
                          : ", or use layout NCHW");
  }
}

Var per_channel(const Node& op, Var vector) {
  return along_axis(vector, channel_axis(op), op.input().rank());
}

ReduceOptions over_channel(const Node& op) {
  Ints axes = all_axes(op.input().rank());
  axes.erase(axes.begin() + channel_axis(op));
  return {axes};
}

Dim channel_size(const Node& op) {
  return element_count(with_extent(op.input().shape(), channel_axis(op), 1));
}

Results map_channels(const Batching& op) {
  const auto seam = [&](Var x) { return Seam{x.rank() == 1 ? 0 : channel_axis(op)}; };
  std::vector<Var> inputs;
  for (std::size_t i = 0; i < op.inputs().size(); ++i)
    inputs.push_back(join_examples(op.examples(i), seam(op.input(i))));
  Results results = reapply(op, inputs);
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = split_examples(results[i], seam(op.output(i)), op.count(), op.output(i).shape());
  return results;
}

Samples channel_samples(Sampler& make, int tensors, int vectors) {
  Samples samples;
  const auto add_sample = [&](const Ints& shape, const char* layout, std::int64_t channels,
                              const char* error) {
    Sample& sample = samples.emplace_back(Sample{{}, {{"layout", layout}}, error});
    for (int i = 0; i < tensors; ++i) sample.inputs.emplace_back(make.floats(shape));
    for (int i = 0; i < vectors; ++i) sample.inputs.emplace_back(make.floats({channels}, 0.5, 2));
  };
  add_sample({2, 3, 2, 5}, "NCHW", 3, "");
  add_sample({2, 2, 3, 5}, "NHWC", 5, "");
  add_sample({2, 3, 9}, "NHWC", 9, "");
  add_sample({5, 3}, "NCHW", 3, "");
  add_sample({0, 3, 2}, "NCHW", 3, "");
  add_sample({3}, "NCHW", 3, "a rank of at least 2");
  add_sample({2, 3}, "NCWH", 3, "unknown layout \"NCWH\". Use NCHW or NHWC.");
  if (vectors > 0) add_sample({2, 3, 4}, "NCHW", 4, "or use layout NHWC");
  return samples;
}

}  // namespace pullback::ops
