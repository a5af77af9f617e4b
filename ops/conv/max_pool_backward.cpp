#include "ops/conv/shared/pooling.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::max_pool_backward_op {
namespace {

Types infer(const Inference& op) {
  require_shape(op.input(0), "dy", pooled_shape(op, split_spatial(op, 1)));
  return {like(op.input(1))};
}

Samples samples(Sampler& make) {
  Samples samples = {
      {{make.floats({1, 2, 3}), make.floats({1, 2, 4})},
       {{"kernel", 2}},
       "must have shape [1, 2, 2]"},
  };
  for (const PoolExample& example : pool_examples()) {
    samples.push_back({{make.floats(example.y), make.floats(example.x)}, example.attrs});
  }
  return samples;
}

}  // namespace

OpDef define() {
  return winner_map(
      {
          .name = "max_pool_backward",
          .summary =
              "The gradient of max_pool: dy, added up at the first maximum of each window of x.",
          .inputs = {{"dy"}, {"x"}},
          .infer = infer,
          .samples = samples,
      },
      "max_pool_select", kernels::max_pool_backward_kernel);
}

}  // namespace ops::max_pool_backward_op
}  // namespace pullback
