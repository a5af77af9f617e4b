#include "kernels/normalization/channel.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::centered_affine_channel_op {
namespace {

Types infer(const Inference& op) {
  require_channel_vectors(op, 1);
  return {like(op.input())};
}

Results expand(const Node& op) {
  const Var centered = op.input() - per_channel(op, op.input(1));
  return {centered * per_channel(op, op.input(2)) + per_channel(op, op.input(3))};
}

Kernel kernel(Binding& op) {
  return kernels::centered_affine_kernel(op.input().dtype(), around_channels(op), op.epilogue());
}

}  // namespace

OpDef define() {
  return {
      .name = "centered_affine_channel",
      .summary = "scale[c] * (x - center[c]) + bias[c], which stays accurate far from zero.",
      .inputs = {{"x"}, {"center"}, {"scale"}, {"bias"}},
      .domain = Domain::floating,
      .attrs = {layout_attr()},
      .traits = {.in_place = 0, .epilogue = true},
      .axes = {.carried = Carried::first, .shared = {1, 2, 3}},
      .infer = infer,
      .expand = expand,
      .kernel = kernel,
      .samples = [](Sampler& make) { return channel_samples(make, 1, 3); },
  };
}

}  // namespace ops::centered_affine_channel_op
}  // namespace pullback
