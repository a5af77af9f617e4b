#include "kernels/normalization/channel.hpp"

#include <cmath>

#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scaling.hpp"

namespace pullback {

namespace ops::channel_moments_op {
namespace {

Types infer(const Inference& op) {
  const Type statistic{op.input().dtype(), {op.input().dim(channel_axis(op))}};
  if (op.has("epsilon")) non_negative_attr(op, "epsilon");
  return Types(op.has("epsilon") ? 3 : 2, statistic);
}

// An empty batch gives zeros, so that it cannot spread NaN into gradients.
Results expand(const Node& op) {
  const Var x = op.input();
  const Var count = from_dim(op.graph(), max(channel_size(op), 1), x.dtype());
  const Var room = headroom(count);
  const Var center = sum(x / room, over_channel(op)) / (count / room);
  const Var d = x - per_channel(op, center);
  Results results = {center, sum(d * (d / room), over_channel(op)) / (count / room)};
  if (!op.has("epsilon")) return results;
  const double least = std::sqrt(op.number("epsilon"));
  const Var unit = reshape(magnitude(d, *over_channel(op).axes.list, least), center.shape());
  const Var spread = sum(square(d / per_channel(op, unit)), over_channel(op)) / count;
  results.push_back(unit * sqrt(spread + square(least / unit)));
  return results;
}

Kernel kernel(Binding& op) {
  const auto epsilon = op.has("epsilon") ? std::optional(op.number("epsilon")) : std::nullopt;
  return with_scratch(
      op, kernels::channel_moments_kernel(op.input().dtype(), around_channels(op), epsilon));
}

Samples samples(Sampler& make) {
  Samples all = channel_samples(make, 1, 0);
  for (Sample& sample : channel_samples(make, 1, 0)) {
    sample.attrs.emplace_back("epsilon", 0.01);
    all.push_back(std::move(sample));
  }
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "channel_moments",
      .summary =
          "The mean and the biased variance of each channel, and with an epsilon, sqrt(variance + "
          "epsilon).",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = {layout_attr(), {"epsilon", AttrType::number, Attr()}},
      .infer = infer,
      .vmap = map_channels,
      .expand = expand,
      .kernel = kernel,
      .lower = [](const Node& op) { return channel_size(op) == 0 ? expand(op) : Results(); },
      .samples = samples,
  };
}

}  // namespace ops::channel_moments_op
}  // namespace pullback
