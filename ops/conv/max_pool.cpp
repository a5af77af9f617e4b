#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var max_pool(Var x, const PoolOptions& options) {
  return apply_op("max_pool", {x}, ops::pool_attrs(options));
}

namespace ops::max_pool_op {
namespace {

Types infer(const Inference& op) {
  return {{op.input().dtype(), pooled_shape(op, split_spatial(op))}};
}

Gradients vjp(const Backward& op) {
  return {apply_op("max_pool_backward", {op.grad(), op.input()}, op.attrs())};
}

Kernel kernel(Binding& op) {
  return kernels::max_pool_kernel(op.input().dtype(), bound_pool(op, split_spatial(op)));
}

Samples samples(Sampler& make) {
  Samples samples = pool_samples(make);
  samples.push_back({{make.integers({1, 2, 5}, -9, 9, int8)}, {{"kernel", 2}, {"pads", 1}}});
  return samples;
}

}  // namespace

OpDef define() {
  return {
      .name = "max_pool",
      .summary = "The maximum of each window.",
      .inputs = {{"x"}},
      .domain = Domain::numeric,
      .attrs = pool_schema(),
      .axes = {Carried::first},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .lower = lower_to_channels_last,
      .samples = samples,
  };
}

}  // namespace ops::max_pool_op
}  // namespace pullback
