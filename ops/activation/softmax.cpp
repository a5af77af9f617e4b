#include "ops/activation/shared/softmax.hpp"
#include "kernels/normalization/axis_softmax.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var softmax(Var x, Axis axis) { return apply_op("softmax", {x}, {{"axis", axis.index}}); }

namespace ops::softmax_op {
namespace {

// The Jacobian is symmetric.
Tangents jvp(const Forward& op) { return {softmax_gradient(op, op.tangent(), op.output(), false)}; }

Gradients vjp(const Backward& op) { return {softmax_gradient(op, op.grad(), op.output(), false)}; }

Results expand(const Node& op) {
  const Var terms = exp(below_maximum(op));
  return {terms / sum_along_axis(op, terms)};
}

Kernel kernel(Binding& op) {
  const Var x = op.input();
  return with_scratch(op,
                      kernels::softmax_kernel(false, x.dtype(), around_axis(x.shape(), op.axis())));
}

}  // namespace

OpDef define() {
  return softmax_like({
      .name = "softmax",
      .summary = "exp(x), scaled to sum to 1 along the axis.",
      .traits = {.in_place = 0},
      .vjp = vjp,
      .jvp = jvp,
      .expand = expand,
      .kernel = kernel,
  });
}

}  // namespace ops::softmax_op
}  // namespace pullback
