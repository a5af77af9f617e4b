#include "kernels/normalization/channel.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::batch_norm_backward_op {
namespace {

Types infer(const Inference& op) {
  require_channel_vectors(op, 2);
  require_shape(op.input(0), "dy", op.input(1).shape());
  return {like(op.input(1)), like(op.input(2)), like(op.input(2))};
}

Var deviation_of(const Node& op) {
  return op.flag("from_deviation") ? op.input(4) : sqrt(op.input(4) + op.number("epsilon"));
}

// If the examples share x, the expansion normalises it once.
Results vmap(const Batching& op) { return op.is_mapped(1) ? map_channels(op) : Results(); }

// With z = (x - mean) / deviation: dx = scale / deviation * (dy - mean(dy) - z mean(dy z)).
Results expand(const Node& op) {
  const Var dy = op.input(0);
  const Var deviation = deviation_of(op);
  const Var z = (op.input(1) - per_channel(op, op.input(3))) / per_channel(op, deviation);
  const Var dscale = sum(dy * z, over_channel(op));
  const Var dbias = sum(dy, over_channel(op));
  const Var count = from_dim(op.graph(), max(channel_size(op), 1), dy.dtype());
  const Var centered = dy - per_channel(op, dbias / count) - z * per_channel(op, dscale / count);
  return {centered * per_channel(op, op.input(2) / deviation), dscale, dbias};
}

Results lower(const Node& op) {
  if (op.flag("from_deviation")) return {};
  return reapply(op, {op.input(0), op.input(1), op.input(2), op.input(3), deviation_of(op)},
                 {{"from_deviation", true}});
}

Kernel kernel(Binding& op) {
  return with_scratch(op,
                      kernels::batch_norm_backward_kernel(op.input().dtype(), around_channels(op)));
}

}  // namespace

OpDef define() {
  return {
      .name = "batch_norm_backward",
      .summary =
          "dx, dscale and dbias of a batch norm in training, given the mean and variance of x, or "
          "with `from_deviation`, its mean and sqrt(variance + epsilon).",
      .inputs = {{"dy"}, {"x"}, {"scale"}, {"mean"}, {"variance"}},
      .domain = Domain::floating,
      .attrs = {layout_attr(),
                {"epsilon", AttrType::number, 1e-5},
                {"from_deviation", AttrType::flag, false}},
      .traits = {.in_place = 0},
      .infer = infer,
      .vmap = vmap,
      .expand = expand,
      .kernel = kernel,
      .lower = lower,
      .samples = [](Sampler& make) { return channel_samples(make, 2, 3); },
  };
}

}  // namespace ops::batch_norm_backward_op
}  // namespace pullback
