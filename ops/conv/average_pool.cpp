#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var average_pool(Var x, const AveragePoolOptions& options) {
  return apply_op("average_pool", {x},
                  ops::pool_attrs(options, {{"count_padding", options.count_padding}}));
}

namespace ops::average_pool_op {
namespace {

Types infer(const Inference& op) {
  return {{op.input().dtype(), pooled_shape(op, split_spatial(op))}};
}

Gradients vjp(const Backward& op) {
  Attrs attrs = op.attrs();
  attrs.emplace_back("size", split_spatial(op).size);
  return {apply_op("average_pool_backward", {op.grad()}, attrs)};
}

Kernel kernel(Binding& op) {
  return kernels::average_pool_kernel(op.input().dtype(), bound_pool(op, split_spatial(op)),
                                      op.flag("count_padding"));
}

Samples samples(Sampler& make) {
  Samples samples = pool_samples(make);
  samples.push_back(
      {{make.floats({1, 2, 5})}, {{"kernel", 3}, {"pads", 1}, {"count_padding", false}}});
  return samples;
}

}  // namespace

OpDef define() {
  return {
      .name = "average_pool",
      .summary = "The mean of each window.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = pool_schema({{"count_padding", AttrType::flag, true}}),
      .axes = {Carried::first},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .lower = lower_to_channels_last,
      .samples = samples,
  };
}

}  // namespace ops::average_pool_op
}  // namespace pullback
