#include "ops/support/matrices.hpp"
#include "ops/support/op.hpp"

namespace pullback {

EighResult eigh(Var a) {
  const std::vector<Var> results = a.graph().apply("eigh", {a});
  return {results[0], results[1]};
}

namespace ops::eigh_op {
namespace {

Types infer(const Inference& op) {
  const Var a = op.input();
  return {{a.dtype(), batch_and(a, {square_order(a)})}, like(a)};
}

// da = v (diag(dw) + f * v' dv) v', where f[i][j] = 1 / (w[j] - w[i]), or 0 for equal values.
Gradients vjp(const Backward& op) {
  const Var w = op.output(0);
  const Var v = op.output(1);
  Var left = op.grad(0).exists() ? v * as_row(op.grad(0)) : zeros_like(v);
  if (op.grad(1).exists()) {
    const Var f = reciprocal_or_zero(as_row(w) - as_column(w));
    left = left + matmul(v, f * transposed_times(v, op.grad(1)));
  }
  return {symmetric_part(times_transposed(left, v))};
}

Kernel kernel(Binding& op) { return with_scratch(op, kernels::eigh_kernel(matrix_batch(op))); }

}  // namespace

OpDef define() {
  return {
      .name = "eigh",
      .summary = "The ascending eigenvalues of (a + a') / 2, and its eigenvectors as columns.",
      .inputs = {{"a"}},
      .domain = Domain::floating,
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = square_samples,
  };
}

}  // namespace ops::eigh_op
}  // namespace pullback
