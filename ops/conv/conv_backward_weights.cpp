#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::conv_backward_weights_op {
namespace {

SpatialShape forward_weights(const Node& op) {
  const SpatialShape x = split_spatial(op, 1);
  return {split_spatial(op, 0).channels, x.channels / conv_groups(op),
          per_spatial_axis(op.dims("kernel"), "kernel", x.size.size(), 1)};
}

Types infer(const Inference& op) {
  const SpatialShape w = forward_weights(op);
  require_shape(op.input(), "dy", conv_result_shape(op, split_spatial(op, 1), w));
  return {{op.input().dtype(), join_spatial(op, w)}};
}

Gradients vjp(const Backward& op) {
  return {conv_like(op, op.input(1), op.grad()),
          conv_backward_input_like(op, op.input(0), op.grad(), split_spatial(op, 1).size)};
}

Results vmap(const Batching& op) {
  const std::int64_t channels = channel_axis(op);
  const Seam data = {channels, conv_groups(op)};
  if (!op.is_mapped(0)) return with_more_channels(op, 1, data, {channels});
  if (!op.is_mapped(1)) return with_more_channels(op, 0, data, {0, conv_groups(op)});
  return with_more_groups(op, {channels, channels}, 0);
}

Kernel kernel(Binding& op) {
  const kernels::ConvShape shape = bound_conv(op, split_spatial(op, 1), forward_weights(op));
  op.count_flops(conv_flops(shape));
  return with_scratch(
      op, kernels::conv_weight_gradient_kernel(op.input().dtype(), shape, op.threads()));
}

Samples samples(Sampler& make) {
  Samples samples = {
      {{make.floats({1, 3, 4}), make.floats({1, 2, 4})},
       {{"kernel", 2}},
       "must have shape [1, 3, 3]"},
  };
  for (ConvExample& example : conv_examples()) {
    example.attrs.emplace_back("kernel", example.kernel);
    samples.push_back({{make.floats(example.y), make.floats(example.x)}, example.attrs});
  }
  return samples;
}

}  // namespace

OpDef define() {
  return {
      .name = "conv_backward_weights",
      .summary = "The gradient of conv for a w of spatial extents `kernel`.",
      .inputs = {{"dy"}, {"x"}},
      .domain = Domain::floating,
      .attrs = conv_schema({{"kernel", AttrType::dims}}),
      .infer = infer,
      .vjp = vjp,
      .vmap = vmap,
      .kernel = kernel,
      .lower = lower_to_channels_last,
      .samples = samples,
  };
}

}  // namespace ops::conv_backward_weights_op
}  // namespace pullback
