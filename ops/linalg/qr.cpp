#include "ops/support/matrices.hpp"
#include "ops/support/op.hpp"

namespace pullback {

QrResult qr(Var a) {
  const std::vector<Var> results = a.graph().apply("qr", {a});
  return {results[0], results[1]};
}

namespace ops::qr_op {
namespace {

Types infer(const Inference& op) {
  const Var a = op.input();
  const Dim k = shorter_side(a);
  return {{a.dtype(), batch_and(a, {a.dim(-2), k})}, {a.dtype(), batch_and(a, {k, a.dim(-1)})}};
}

// For a square r: da r' = dq + q m, where m mirrors the lower triangle of r dr' - dq' q.
Var square_vjp(Var q, Var r, Var dq, Var dr) {
  const Var product = times_transposed(r, triu(dr)) - transposed_times(dq, q);
  const Var m = tril(product) + transposed(tril(product, -1));
  return transposed(triangular_solve(r, transposed(dq + matmul(q, m)), {.upper = true}));
}

// The first k columns of a decide q. Any further ones, y, only add the columns q' y to r.
Gradients vjp(const Backward& op) {
  const Var a = op.input();
  const Var q = op.output(0);
  const Var r = op.output(1);
  const Var dq = op.grad(0).exists() ? op.grad(0) : zeros_like(q);
  const Var dr = op.grad(1).exists() ? op.grad(1) : zeros_like(r);
  const Dim k = shorter_side(a);
  if (k == a.dim(-1)) return {square_vjp(q, r, dq, dr)};
  const auto first = [&](Var x) { return narrow(x, -1, 0, k); };
  const auto further = [&](Var x) { return narrow(x, -1, k, a.dim(-1) - k); };
  const Var whole_dq = dq + times_transposed(further(a), further(dr));
  return {concat({square_vjp(q, first(r), whole_dq, first(dr)), matmul(q, further(dr))}, -1)};
}

Kernel kernel(Binding& op) { return with_scratch(op, kernels::qr_kernel(matrix_batch(op))); }

}  // namespace

OpDef define() {
  return {
      .name = "qr",
      .summary =
          "The thin factors a = q r: orthonormal columns, and an upper triangle with a diagonal of "
          "at least 0.",
      .inputs = {{"a"}},
      .domain = Domain::floating,
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = matrix_samples,
  };
}

}  // namespace ops::qr_op
}  // namespace pullback
