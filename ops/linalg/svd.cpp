#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"
#include "ops/linalg/shared/polar_factor.hpp"
#include "ops/linalg/shared/repeated_values.hpp"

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
// of it, at rates 1 / s. With p = u' du, this is u (f * (p - p')) s + (du - u p) / s. What is
// outside the span has the value 0, which a small s repeats.
Var from_vectors(const Node& op, Var u, Var cotangent) {
  const Var s = op.output(1);
  const Var gap = smallest_gap(s);
  const Var close = close_pairs(s, gap);
  const Var vanishes = s <= gap;
  const Var du = determined_cotangent("svd", op.input(), cotangent,
                                      is_repeated(close) | (vanishes & is_tall(u)));
  const Var row = as_row(s);
  const Var p = transposed_times(u, du);
  const Var share = divide_unless(close, 0.5 * row, 0.5 * row + 0.5 * as_column(s));
  const Var within = matmul(u, divide_unless(close, p - transposed(p), row - as_column(s)) * share);
  if (u.dim(-2) == u.dim(-1)) return within;
  return within + divide_unless(as_row(vanishes) | ~is_tall(u), du - matmul(u, p), row);
}

// da = (u diag(ds) + the term of u) v' + u (the term of v)'. For the product u vh those two terms
// have poles that cancel, so it takes the rule of polar, which has none.
Gradients vjp(const Backward& op) {
  const Var a = op.input();
  const Var u = op.output(0);
  const Var vh = op.output(2);
  const auto [du, dvh, of_product] = separate_polar_factor(op);
  Var da;
  const auto add = [&](Var term) { da = da.exists() ? da + term : term; };
  Var left = op.grad(1).exists() ? u * as_row(shared_among_ties(op.grad(1), op.output(1))) : Var();
  if (du.exists()) left = left.exists() ? left + from_vectors(op, u, du) : from_vectors(op, u, du);
  if (left.exists()) add(matmul(left, vh));
  if (dvh.exists()) add(times_transposed(u, from_vectors(op, transposed(vh), transposed(dvh))));
  if (of_product.exists()) add(polar_factor_vjp(a, polar(a).u, of_product));
  return {da};
}

Kernel kernel(Binding& op) { return with_scratch(op, kernels::svd_kernel(matrix_batch(op))); }

}  // namespace

OpDef define() {
  return {
      .name = "svd",
      .summary = "The thin singular value decomposition a = u diag(s) vh, with s descending.",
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

}  // namespace ops::svd_op
}  // namespace pullback
