#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback {

Var cholesky(Var a) { return apply_op("cholesky", {a}); }

namespace ops::cholesky_op {
namespace {

Types infer(const Inference& op) {
  square_order(op.input());
  return {like(op.input())};
}

// da is the symmetric part of inverse(l') p inverse(l), where p is the lower triangle of l' dl with
// half its diagonal.
Gradients vjp(const Backward& op) {
  const Var l = op.output();
  const Var product = transposed_times(l, tril(op.grad()));
  const Var p = 0.5 * (tril(product) + tril(product, -1));
  const Var half = triangular_solve(l, p, {.transpose = true});
  return {symmetric_part(triangular_solve(l, transposed(half), {.transpose = true}))};
}

Kernel kernel(Binding& op) { return with_scratch(op, kernels::cholesky_kernel(matrix_batch(op))); }

}  // namespace

OpDef define() {
  return {
      .name = "cholesky",
      .summary = "The lower triangle l with l l' = (a + a') / 2, which must be positive definite.",
      .inputs = {{"a"}},
      .domain = Domain::floating,
      .axes = {Carried::leading},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = square_samples,
  };
}

}  // namespace ops::cholesky_op
}  // namespace pullback
