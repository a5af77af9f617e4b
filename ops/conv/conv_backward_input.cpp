#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::conv_backward_input_op {
namespace {

SpatialShape forward_input(const Node& op) {
  const SpatialShape dy = split_spatial(op, 0);
  return {dy.batch, split_spatial(op, 1).channels * conv_groups(op), size_attr(op)};
}

Types infer(const Inference& op) {
  const SpatialShape x = forward_input(op);
  require_shape(op.input(), "dy", conv_result_shape(op, x, split_spatial(op, 1)));
  return {{op.input().dtype(), join_spatial(op, x)}};
}

Gradients vjp(const Backward& op) {
  return {conv_like(op, op.grad(), op.input(1)),
          conv_backward_weights_like(op, op.input(0), op.grad(), split_spatial(op, 1).size)};
}

Results vmap(const Batching& op) {
  if (!op.is_mapped(1)) return {};
  const std::int64_t channels = channel_axis(op);
  if (op.is_mapped(0)) return with_more_groups(op, {channels, 0}, channels);
  return with_more_channels(op, 1, {channels}, {channels, conv_groups(op)});
}

Kernel kernel(Binding& op) {
  const kernels::ConvShape shape = bound_conv(op, forward_input(op), split_spatial(op, 1));
  op.count_flops(conv_flops(shape));
  return with_scratch(op,
                      kernels::conv_input_gradient_kernel(op.input().dtype(), shape, op.threads()));
}

Samples samples(Sampler& make) {
  Samples samples = {
      {{make.floats({1, 3, 4}), make.floats({3, 2, 2})},
       {{"size", 4}},
       "must have shape [1, 3, 3]"},
  };
  for (ConvExample& example : conv_examples()) {
    example.attrs.emplace_back("size", example.size);
    samples.push_back({{make.floats(example.y), make.floats(example.w)}, example.attrs});
  }
  return samples;
}

}  // namespace

OpDef define() {
  return {
      .name = "conv_backward_input",
      .summary = "The gradient of conv for an x of spatial extents `size`.",
      .inputs = {{"dy"}, {"w"}},
      .domain = Domain::floating,
      .attrs = conv_schema({{"size", AttrType::dims}}),
      .axes = {.carried = Carried::first, .shared = {1}},
      .infer = infer,
      .vjp = vjp,
      .vmap = vmap,
      .kernel = kernel,
      .lower = lower_to_channels_last,
      .samples = samples,
  };
}

}  // namespace ops::conv_backward_input_op
}  // namespace pullback
