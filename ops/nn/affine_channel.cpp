#include "core/dispatch.hpp"
#include "kernels/normalization/channel.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"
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

// The axis of the weights along which `layer` makes this op's channels, if it is such a layer.
std::optional<std::int64_t> weight_axis(const Node& op, const Node& layer) {
  if (layer.is("conv") && layer.text("layout") == op.text("layout")) return 0;
  if (layer.is("matmul") && layer.input(1).rank() == 2 &&
      channel_axis(op) == op.input().rank() - 1) {
    return layer.flag("transpose_b") ? 0 : 1;
  }
  return {};
}

// scale (w x + b) + bias = (scale w) x + (scale b + bias)
Results simplify(const Rewrite& op) {
  const Node layer = op.input().producer();
  const std::optional<std::int64_t> axis = weight_axis(op, layer);
  if (!axis || !op.is_only_use(0) || is_half(op.input().dtype()))
    return sink_permute_along_channels(op, 1);
  const Var scale = op.input(1);
  const Var weights = layer.input(1);
  const Var scaled = weights * along_axis(scale, *axis, weights.rank());
  const Var bias = layer.input(2).exists() ? scale * layer.input(2) + op.input(2) : op.input(2);
  return reapply(layer, {layer.input(), scaled, bias});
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
      .infer = infer,
      .vjp = vjp,
      .expand = expand,
      .kernel = kernel,
      .simplify = simplify,
      .samples = [](Sampler& make) { return channel_samples(make, 1, 2); },
  };
}

}  // namespace ops::affine_channel_op
}  // namespace pullback
