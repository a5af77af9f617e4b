#include "core/dispatch.hpp"
#include "kernels/normalization/channel.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var affine_channel(Var x, Var scale, Var bias, const AffineChannelOptions& options) {
  return apply_op("affine_channel", {x, scale, bias}, {{"layout", options.layout}});
}

namespace ops::affine_channel_op {
namespace {

Types infer(const Inference& op) {
  require_channel_vectors(op, 1);
  return {like(op.input())};
}

Gradients vjp(const Backward& op) {
  const Var dy = op.grad();
  return {dy * per_channel(op, op.input(1)), sum(dy * op.input(), over_channel(op)),
          sum(dy, over_channel(op))};
}

Results expand(const Node& op) {
  return {op.input() * per_channel(op, op.input(1)) + per_channel(op, op.input(2))};
}

Kernel kernel(Binding& op) {
  return kernels::affine_channel_kernel(op.input().dtype(), around_channels(op), op.epilogue());
}

}  // namespace

OpDef define() {
  return {
      .name = "affine_channel",
      .summary = "scale[c] * x + bias[c] for each channel c.",
      .inputs = {{"x"}, {"scale"}, {"bias"}},
      .domain = Domain::floating,
      .attrs = {layout_attr()},
      .traits = {.in_place = 0, .epilogue = true},
      .axes = {.carried = Carried::first, .shared = {1, 2}},
      .infer = infer,
      .vjp = vjp,
      .expand = expand,
      .kernel = kernel,
      .samples = [](Sampler& make) { return channel_samples(make, 1, 2); },
  };
}

}  // namespace ops::affine_channel_op
}  // namespace pullback
