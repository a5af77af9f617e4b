#include "kernels/channel.hpp"
#include "ops/support/channels.hpp"
#include "ops/support/op.hpp"
#include "ops/support/permutation.hpp"

namespace pullback {

namespace ops::channel_moments_op {
namespace {

Types infer(const Inference& op) {
  const Type statistic{op.input().dtype(), {op.input().dim(channel_axis(op))}};
  return {statistic, statistic};
}

// An empty batch gives zeros, so that it cannot spread NaN into gradients.
Results expand(const Node& op) {
  const Var x = op.input();
  const Var count = from_dim(op.graph(), max(channel_size(op), 1), x.dtype());
  const Var center = sum(x, over_channel(op)) / count;
  return {center, sum(square(x - per_channel(op, center)), over_channel(op)) / count};
}

Kernel kernel(Binding& op) {
  return with_scratch(op, kernels::channel_moments_kernel(op.input().dtype(), around_channels(op)));
}

}  // namespace

OpDef define() {
  return {
      .name = "channel_moments",
      .summary = "The mean and the biased variance of each channel.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = {layout_attr()},
      .infer = infer,
      .expand = expand,
      .kernel = kernel,
      .simplify = [](const Rewrite& op) { return sink_permute_along_channels(op, 1); },
      .lower = [](const Node& op) { return channel_size(op) == 0 ? expand(op) : Results(); },
      .samples = [](Sampler& make) { return channel_samples(make, 1, 0); },
  };
}

}  // namespace ops::channel_moments_op
}  // namespace pullback
