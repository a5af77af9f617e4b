#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"
#include "ops/linalg/shared/repeated_values.hpp"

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

// For a square r: da = q dr + (dq - q q' dq + q m) inverse(r'), where m is the strict lower
// triangle of n - n', and n = q' dq - dr r'. Arbitrary columns of the bracket are 0, so any pivot
// serves.
Var square_vjp(Var q, Var r, Var dq, Var dr, Var arbitrary) {
  const Var overlap = transposed_times(q, dq);
  const Var n = overlap - times_transposed(dr, r);
  const Var bracket = dq + matmul(q, tril(n - transposed(n), -1) - overlap);
  const Var regular = where(as_column(arbitrary), identity_like(r), r);
  return matmul(q, dr) +
         transposed(triangular_solve(regular, transposed(bracket), {.upper = true}));
}

// Whether each column of a square r, or one before it, depends on the columns before that.
Var is_past_rank(Var r) {
  const Var is_dependent = diagonal(r) <= squeeze(smallest_gap(transposed(r)), -1);
  return cumsum(cast(is_dependent, int64), {-1}) > 0;
}

// The first k columns of a decide q. Any further ones, y, only add the columns q' y to r.
Gradients vjp(const Backward& op) {
  const Var a = op.input();
  const Var q = op.output(0);
  const Dim k = shorter_side(a);
  const auto first = [&](Var x) { return k == a.dim(-1) ? x : narrow(x, -1, 0, k); };
  const auto further = [&](Var x) { return narrow(x, -1, k, a.dim(-1) - k); };
  const Var r = first(op.output(1));
  const Var arbitrary = is_past_rank(r);
  const auto checked = [&](Var columns) {
    return determined_cotangent("qr", a, columns, arbitrary);
  };
  const Var dq = op.grad(0).exists() ? checked(op.grad(0)) : zeros_like(q);
  const Var dr = op.grad(1).exists() ? transposed(checked(transposed(triu(op.grad(1)))))
                                     : zeros_like(op.output(1));
  if (k == a.dim(-1)) return {square_vjp(q, r, dq, dr, arbitrary)};
  const Var whole_dq = dq + times_transposed(further(a), further(dr));
  return {concat({square_vjp(q, r, whole_dq, first(dr), arbitrary), matmul(q, further(dr))}, -1)};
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
      .traits = {.inspects_cotangents = true},
      .axes = {Carried::leading},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = matrix_samples,
  };
}

}  // namespace ops::qr_op
}  // namespace pullback
