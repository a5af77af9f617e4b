#include "ops/support/op.hpp"
#include "ops/support/positions.hpp"
#include "ops/support/softmax.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var hardmax(Var x, std::int64_t axis) { return apply_op("hardmax", {x}, {{"axis", axis}}); }

namespace ops::hardmax_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  if (x.dim(op.axis()) == 0) return {x};
  const Var winner = argmax(x, {.axis = op.axis(), .keepdims = true});
  return {cast(equal(positions_along(x, op.axis()), winner), x.dtype())};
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
