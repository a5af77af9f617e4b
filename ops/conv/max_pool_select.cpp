#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::max_pool_select_op {
namespace {

Types infer(const Inference& op) {
  require_shape(op.input(0), "values", op.input(1).shape());
  return {{op.input().dtype(), pooled_shape(op, split_spatial(op, 1))}};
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
  return winner_map(
      {
          .name = "max_pool_select",
          .summary = "The element of `values` at the first maximum of each window of x.",
          .inputs = {{"values"}, {"x"}},
          .infer = infer,
          .samples = samples,
      },
      "max_pool_backward", kernels::max_pool_select_kernel);
}

}  // namespace ops::max_pool_select_op
}  // namespace pullback
