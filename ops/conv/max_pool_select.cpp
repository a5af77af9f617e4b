#include "ops/support/op.hpp"
#include "ops/support/pooling.hpp"

namespace pullback {

namespace ops::max_pool_select_op {
namespace {

Types infer(const Inference& op) {
  require_shape(op.input(0), "values", op.input(1).shape());
  return {{op.input().dtype(), pooled_shape(op, split_spatial(op, 1))}};
}

Gradients vjp(const Backward& op) {
  return {apply_op("max_pool_backward", {op.grad(), op.input(1)}, op.attrs())};
}

Kernel kernel(Binding& op) {
  return kernels::max_pool_select_kernel(op.input().dtype(), bound_pool(op, split_spatial(op, 1)));
}

Samples samples(Sampler& make) {
  Samples samples = {
      {{make.floats({1, 2, 2}), make.floats({1, 2, 4})},
       {{"kernel", 2}},
       "must have shape [1, 2, 4]"},
  };
  for (const PoolExample& example : pool_examples()) {
    samples.push_back({{make.floats(example.x), make.floats(example.x)}, example.attrs});
  }
  return samples;
}

}  // namespace

OpDef define() {
  return {
      .name = "max_pool_select",
      .summary = "The element of `values` at the first maximum of each window of x.",
      .inputs = {{"values"}, {"x"}},
      .domain = Domain::floating,
      .attrs = pool_schema(),
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .lower = lower_to_channels_last,
      .samples = samples,
  };
}

}  // namespace ops::max_pool_select_op
}  // namespace pullback
