#include "kernels/normalization/axis_softmax.hpp"
#include "ops/activation/shared/softmax.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var log_softmax(Var x, Axis axis) { return apply_op("log_softmax", {x}, {{"axis", axis.index}}); }

namespace ops::log_softmax_op {
namespace {

Gradients vjp(const Backward& op) { return {softmax_gradient(op, op.grad(), op.output(), true)}; }

Results expand(const Node& op) {
  const Var shifted = below_maximum(op);
  return {shifted - log(sum_along_axis(op, exp(shifted)))};
}

Kernel kernel(Binding& op) {
  const Var x = op.input();
  return with_scratch(op,
                      kernels::softmax_kernel(true, x.dtype(), around_axis(x.shape(), op.axis())));
}

}  // namespace

OpDef define() {
  return softmax_like({
      .name = "log_softmax",
      .summary = "The logarithm of softmax(x).",
      .traits = {.in_place = 0},
      .vjp = vjp,
      .expand = expand,
      .kernel = kernel,
  });
}

}  // namespace ops::log_softmax_op
}  // namespace pullback
