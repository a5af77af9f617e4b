#include "ops/support/matrices.hpp"
#include "ops/support/op.hpp"

namespace pullback {

SvdResult svd(Var a) {
  const std::vector<Var> results = a.graph().apply("svd", {a});
  return {results[0], results[1], results[2]};
}

namespace ops::svd_op {
namespace {

Types infer(const Inference& op) {
  const Var a = op.input();
  const Dim k = shorter_side(a);
  return {{a.dtype(), batch_and(a, {a.dim(-2), k})},
          {a.dtype(), batch_and(a, {k})},
          {a.dtype(), batch_and(a, {k, a.dim(-1)})}};
}

// The singular vectors u turn within their span, at rates f[i][j] = 1 / (s[j]^2 - s[i]^2), and out
// of it, at rates 1 / s. With p = u' du, this is u (f * (p - p')) s + (du - u p) / s.
Var from_vectors(Var u, Var du, Var s) {
  const Var row = as_row(s);
  const Var f =
      reciprocal_or_zero(row - as_column(s)) * (row * reciprocal_or_zero(row + as_column(s)));
  const Var p = transposed_times(u, du);
  const Var within = matmul(u, f * (p - transposed(p)));
  if (u.dim(-2) == u.dim(-1)) return within;
  return within + (du - matmul(u, p)) * reciprocal_or_zero(row);
}

// da = (u diag(ds) + the term of u) v' + u (the term of v)'.
Gradients vjp(const Backward& op) {
  const Var u = op.output(0);
  const Var s = op.output(1);
  const Var vh = op.output(2);
  Var left = op.grad(1).exists() ? u * as_row(op.grad(1)) : zeros_like(u);
  if (op.grad(0).exists()) left = left + from_vectors(u, op.grad(0), s);
  const Var da = matmul(left, vh);
  if (!op.grad(2).exists()) return {da};
  return {da + times_transposed(u, from_vectors(transposed(vh), transposed(op.grad(2)), s))};
}

Kernel kernel(Binding& op) { return with_scratch(op, kernels::svd_kernel(matrix_batch(op))); }

}  // namespace

OpDef define() {
  return {
      .name = "svd",
      .summary = "The thin singular value decomposition a = u diag(s) vh, with s descending.",
      .inputs = {{"a"}},
      .domain = Domain::floating,
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = matrix_samples,
  };
}

}  // namespace ops::svd_op
}  // namespace pullback
