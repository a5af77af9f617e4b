#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback {

Var inverse(Var a) { return apply_op("inverse", {a}); }

namespace ops::inverse_op {
namespace {

// da = -y' dy y'.
Gradients vjp(const Backward& op) {
  return {-times_transposed(transposed_times(op.output(), op.grad()), op.output())};
}

Results expand(const Node& op) { return {solve(op.input(), identity_like(op.input()))}; }

}  // namespace

OpDef define() {
  return {
      .name = "inverse",
      .summary = "The inverse of each square matrix.",
      .inputs = {{"a"}},
      .domain = Domain::floating,
      .axes = {Carried::leading},
      .vjp = vjp,
      .expand = expand,
      .samples = square_samples,
  };
}

}  // namespace ops::inverse_op
}  // namespace pullback
