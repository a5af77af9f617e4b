#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback {

Var mean(Var x, const ReduceOptions& options) {
  return apply_op("mean", {x}, ops::reduction_attrs(options));
}

namespace ops::mean_op {
namespace {

Var divided_by_count(const Node& op, Var x) {
  const Var wide = at_least_float32(x);
  return wide / from_dim(op.graph(), reduced_count(op), wide.dtype());
}

Results expand(const Node& op) {
  return {cast(divided_by_count(op, sum(op.input(), reduction_options(op))), op.input().dtype())};
}

Gradients vjp(const Backward& op) {
  return {broadcast_to(keep_dims(op, divided_by_count(op, op.grad())), op.input().shape())};
}

Kernel kernel(Binding& op) {
  return with_scratch(op, kernels::mean_kernel(op.input().dtype(), reduced_run(op)));
}

}  // namespace

OpDef define() {
  return reduction(
      {
          .name = "mean",
          .summary = "The arithmetic mean over the axes.",
          .domain = Domain::floating,
          .traits = {.routing = true},
          .vjp = vjp,
          .expand = expand,
          .kernel = kernel,
          .samples = [](Sampler& make) { return reduction_samples(make); },
      },
      kernels::Reduction::sum);
}

}  // namespace ops::mean_op
}  // namespace pullback
