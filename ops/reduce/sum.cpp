#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback {

Var sum(Var x, const ReduceOptions& options) {
  return apply_op("sum", {x}, ops::reduction_attrs(options));
}

namespace ops::sum_op {
namespace {

Gradients vjp(const Backward& op) {
  return {broadcast_to(keep_dims(op, op.grad()), op.input().shape())};
}

Samples samples(Sampler& make) {
  Samples all = reduction_samples(make);
  all.push_back({{make.floats({3, 0})}, {{"axes", 1}}});
  all.push_back({{make.integers({3, 5}, -99, 99, int8)}, {{"axes", 0}}});
  return all;
}

}  // namespace

OpDef define() {
  return reduction(
      {
          .name = "sum",
          .summary = "The sum over the axes.",
          .domain = Domain::numeric,
          .traits = {.routing = true},
          .vjp = vjp,
          .samples = samples,
      },
      kernels::Reduction::sum);
}

}  // namespace ops::sum_op
}  // namespace pullback
