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

Results expand(const Node& op) {
  const Var center = mean(op.input(), over_channel(op));
  return {center, mean(square(op.input() - per_channel(op, center)), over_channel(op))};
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
      .samples = [](Sampler& make) { return channel_samples(make, 1, 0); },
  };
}

}  // namespace ops::channel_moments_op
}  // namespace pullback
