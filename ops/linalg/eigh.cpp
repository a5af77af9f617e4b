#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"
#include "ops/linalg/shared/repeated_values.hpp"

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

// da = v (diag(dw) + f * v' dv) v', where f[i][j] = 1 / (w[j] - w[i]). Between repeated values
// v' dv is 0, or the run fails.
Gradients vjp(const Backward& op) {
  const Var w = op.output(0);
  const Var v = op.output(1);
  Var left = op.grad(0).exists() ? v * as_row(shared_among_ties(op.grad(0), w)) : zeros_like(v);
  if (op.grad(1).exists()) {
    const Var close = close_pairs(w, smallest_gap(w));
    const Var dv = determined_cotangent("eigh", op.input(), op.grad(1), is_repeated(close));
    left += matmul(v, divide_unless(close, transposed_times(v, dv), as_row(w) - as_column(w)));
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
      .traits = {.inspects_cotangents = true},
      .axes = {Carried::leading},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = square_samples,
  };
}

}  // namespace ops::eigh_op
}  // namespace pullback
