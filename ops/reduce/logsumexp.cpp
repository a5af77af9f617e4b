#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "pullback/ops/activation.hpp"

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

// The gradient is a softmax, whose own derivatives stay accurate where it saturates.
Gradients vjp(const Backward& op) {
  const Var x = op.input();
  const Ints axes = reduced_axes(op);
  if (axes.size() != 1 && std::ssize(axes) != x.rank()) return op.differentiate_expansion();
  const Var is_void = equal(keep_dims(op, op.output()), -infinity);
  const Var logits = where(is_void, 0, x);
  const Var shares = axes.size() == 1
                         ? softmax(logits, axes[0])
                         : reshape(softmax(reshape(logits, {reduced_count(op)})), x.shape());
  return {where(is_void, 0, keep_dims(op, op.grad())) * shares};
}

}  // namespace

OpDef define() {
  return {
      .name = "logsumexp",
      .summary = "log(sum(exp(x))) over the axes, without overflow.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = reduction_schema(),
      .axes = {Carried::unnamed, {"axes"}},
      .vjp = vjp,
      .expand = expand,
      .samples = [](Sampler& make) { return reduction_samples(make); },
  };
}

}  // namespace ops::logsumexp_op
}  // namespace pullback
