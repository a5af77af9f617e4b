#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback {

Var adjugate(Var a) { return apply_op("adjugate", {a}); }

namespace ops::adjugate_op {
namespace {

Types infer(const Inference& op) {
  square_order(op.input());
  return {like(op.input())};
}

Gradients vjp(const Backward& op) {
  return {apply_op("adjugate_backward", {op.input(), op.grad()})};
}

Kernel kernel(Binding& op) { return with_scratch(op, kernels::adjugate_kernel(matrix_batch(op))); }

}  // namespace

OpDef define() {
  return {
      .name = "adjugate",
      .summary =
          "The transposed cofactors of each square matrix: det(a) times its inverse, if it has "
          "one.",
      .inputs = {{"a"}},
      .domain = Domain::floating,
      .axes = {Carried::leading},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = square_samples,
  };
}

}  // namespace ops::adjugate_op
}  // namespace pullback
