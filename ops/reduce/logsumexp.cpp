#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"

namespace pullback {

Var logsumexp(Var x, const ReduceOptions& options) {
  return apply_op("logsumexp", {x}, ops::reduction_attrs(options));
}

namespace ops::logsumexp_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const ReduceOptions kept = {reduced_axes(op), true};
  const Var peak = stop_gradient(max(x, kept));
  const Var shift = where(is_finite(peak), peak, 0);
  const Var total = sum(exp(x - shift), kept);
  // A group of nothing but -inf gets a zero gradient rather than 0 / 0.
  const Var is_void = equal(total, 0);
  const Var y = log(total + is_void) + where(is_void, -infinity, shift);
  return {reshape(y, reduced_shape(op, op.flag("keepdims")))};
}

}  // namespace

OpDef define() {
  return {
      .name = "logsumexp",
      .summary = "log(sum(exp(x))) over the axes, without overflow.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = reduction_schema(),
      .expand = expand,
      .samples = [](Sampler& make) { return reduction_samples(make); },
  };
}

}  // namespace ops::logsumexp_op
}  // namespace pullback
