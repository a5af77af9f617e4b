#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback {

SlogdetResult slogdet(Var a) {
  const std::vector<Var> results = a.graph().apply("slogdet", {a});
  return {results[0], results[1]};
}

namespace ops::slogdet_op {
namespace {

Types infer(const Inference& op) {
  square_order(op.input());
  return Types(2, {op.input().dtype(), batch_and(op.input())});
}

Gradients vjp(const Backward& op) {
  if (!op.grad(1).exists()) return {};
  return {as_matrix(op.grad(1)) * transposed(pullback::inverse(op.input()))};
}

Kernel kernel(Binding& op) {
  return with_scratch(op, kernels::determinant_kernel(matrix_batch(op), true));
}

}  // namespace

OpDef define() {
  return {
      .name = "slogdet",
      .summary = "The sign of each determinant, and the logarithm of its magnitude.",
      .inputs = {{"a"}},
      .domain = Domain::floating,
      .axes = {Carried::leading},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = square_samples,
  };
}

}  // namespace ops::slogdet_op
}  // namespace pullback
