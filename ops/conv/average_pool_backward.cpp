#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::average_pool_backward_op {
namespace {

SpatialShape forward_input(const Node& op) {
  const SpatialShape dy = split_spatial(op);
  return {dy.batch, dy.channels, size_attr(op)};
}

Types infer(const Inference& op) {
  const SpatialShape x = forward_input(op);
  require_shape(op.input(), "dy", pooled_shape(op, x));
  return {{op.input().dtype(), join_spatial(op, x)}};
}

Gradients vjp(const Backward& op) {
  return {apply_op("average_pool", {op.grad()},
                   pool_attrs_of(op, {{"count_padding", op.flag("count_padding")}}))};
}

Kernel kernel(Binding& op) {
  return kernels::average_pool_backward_kernel(
      op.input().dtype(), bound_pool(op, forward_input(op)), op.flag("count_padding"));
}

Samples samples(Sampler& make) {
  const Tensor dy = make.floats({1, 2, 2});
  Samples samples = {
      {{dy}, {{"size", 5}, {"kernel", 3}, {"pads", 1}, {"count_padding", false}}},
      {{dy}, {{"size", 6}, {"kernel", 2}}, "must have shape [1, 2, 3]"},
  };
  for (PoolExample& example : pool_examples()) {
    example.attrs.emplace_back("size", example.size);
    samples.push_back({{make.floats(example.y)}, example.attrs});
  }
  return samples;
}

}  // namespace

OpDef define() {
  return {
      .name = "average_pool_backward",
      .summary = "The gradient of average_pool for an x of spatial extents `size`.",
      .inputs = {{"dy"}},
      .domain = Domain::floating,
      .attrs = pool_schema({{"size", AttrType::dims}, {"count_padding", AttrType::flag, true}}),
      .axes = {Carried::first},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .lower = lower_to_channels_last,
      .samples = samples,
  };
}

}  // namespace ops::average_pool_backward_op
}  // namespace pullback
