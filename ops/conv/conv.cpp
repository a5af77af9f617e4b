#include "pullback/ops/conv.hpp"
#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var conv(Var x, Var w, const ConvOptions& options) {
  return apply_op("conv", {x, w, options.bias},
                  ops::window_attrs(options, {{"groups", options.groups}}));
}

namespace ops::conv_op {
namespace {

Types infer(const Inference& op) {
  const SpatialShape x = split_spatial(op, 0);
  const SpatialShape w = split_spatial(op, 1);
  const Shape shape = conv_result_shape(op, x, w);
  if (op.input(2).exists()) require_shape(op.input(2), "bias", {w.batch});
  return {{op.input().dtype(), shape}};
}

Gradients vjp(const Backward& op) {
  const Var dy = op.grad();
  return {conv_backward_input_like(op, dy, op.input(1), split_spatial(op, 0).size),
          conv_backward_weights_like(op, dy, op.input(0), split_spatial(op, 1).size),
          op.needs(2) ? sum(dy, over_channel(op)) : Var()};
}

Results vmap(const Batching& op) {
  if (!op.is_mapped(1) && !op.is_mapped(2)) return {};
  if (op.input(2).exists())
    return op.map({conv_like(op, op.input(0), op.input(1)) + per_channel(op, op.input(2))});
  const std::int64_t channels = channel_axis(op);
  if (op.is_mapped(0)) return with_more_groups(op, {channels, 0}, channels);
  return with_more_channels(op, 1, {0, conv_groups(op)}, {channels, conv_groups(op)});
}

Kernel kernel(Binding& op) {
  const kernels::ConvShape shape = bound_conv(op, split_spatial(op, 0), split_spatial(op, 1));
  op.count_flops(conv_flops(shape));
  return with_scratch(op,
                      kernels::conv_kernel(op.input().dtype(), shape, op.epilogue(), op.threads()));
}

Samples samples(Sampler& make) {
  const Tensor x = make.floats({1, 4, 3, 3});
  const Tensor w = make.floats({3, 4, 2, 2});
  Samples samples = {
      {{x, w}},
      {{x, w}, {{"layout", "NHWC"}}, "has 3 channels, but weights of shape [3, 4, 2, 2]"},
      {{x, make.floats({3, 2, 2, 2})}, {{"groups", 2}}, "groups = 2 does not divide"},
      {{x, w}, {{"groups", 0}}, "at least 1"},
      {{x, make.floats({3, 4, 2})}, {}, "ranks must agree"},
      {{x, w, make.floats({4})}, {}, "must have shape [3]"},
      {{x, w}, {{"dilations", 3}}, "a window spans 4 positions"},
      {{x, w}, {{"pads", Ints{1, 1, 1}}}, "all befores and then all afters"},
      {{x, w}, {{"pads", -1}}, "at least 0"},
      {{x, w}, {{"pads", 1}, {"padding", "same"}}, "decides the pads"},
  };
  for (const ConvExample& example : conv_examples()) {
    samples.push_back(
        {{make.floats(example.x), make.floats(example.w), make.floats({example.w[0]})},
         example.attrs});
  }
  return samples;
}

}  // namespace

OpDef define() {
  return {
      .name = "conv",
      .summary = "Cross-correlation of x with the filters w, plus a bias for each filter.",
      .inputs = {{"x"}, {"w"}, {"bias", Role::value, Arity::optional}},
      .domain = Domain::floating,
      .attrs = conv_schema(),
      .traits = {.epilogue = true, .bilinear = true},
      .axes = {.carried = Carried::first, .shared = {1, 2}},
      .infer = infer,
      .vjp = vjp,
      .vmap = vmap,
      .kernel = kernel,
      .lower = lower_to_channels_last,
      .samples = samples,
  };
}

}  // namespace ops::conv_op
}  // namespace pullback
