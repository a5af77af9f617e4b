#include "ops/activation/shared/softmax.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback {

Var hardmax(Var x, Axis axis) { return apply_op("hardmax", {x}, {{"axis", axis.index}}); }

namespace ops::hardmax_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  if (x.dim(op.axis()) == 0) return {x};
  return {one_hot(argmax(x, {.axis = op.axis()}), x.dim(op.axis()),
                  {.axis = op.axis(), .dtype = x.dtype()})};
}

}  // namespace

OpDef define() {
  return softmax_like({
      .name = "hardmax",
      .summary = "1 at the first maximum along the axis, and 0 elsewhere.",
      .no_gradient = "it is piecewise constant",
      .expand = expand,
  });
}

}  // namespace ops::hardmax_op
}  // namespace pullback
