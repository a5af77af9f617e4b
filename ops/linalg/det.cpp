#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback {

Var det(Var a) { return apply_op("det", {a}); }

namespace ops::det_op {
namespace {

Types infer(const Inference& op) {
  square_order(op.input());
  return {{op.input().dtype(), batch_and(op.input())}};
}

// Jacobi's formula, which holds for singular matrices too.
Gradients vjp(const Backward& op) {
  return {as_matrix(op.grad()) * transposed(adjugate(op.input()))};
}

Kernel kernel(Binding& op) {
  return with_scratch(op, kernels::determinant_kernel(matrix_batch(op), false));
}

}  // namespace

OpDef define() {
  return {
      .name = "det",
      .summary = "The determinant of each square matrix.",
      .inputs = {{"a"}},
      .domain = Domain::floating,
      .axes = {Carried::leading},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = square_samples,
  };
}

}  // namespace ops::det_op
}  // namespace pullback
