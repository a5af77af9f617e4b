#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"
#include "ops/linalg/shared/polar_factor.hpp"
#include "ops/linalg/shared/repeated_values.hpp"

namespace pullback::ops::polar_sylvester_op {
namespace {

Types infer(const Inference& op) {
  batch_and(op.input());
  require_shape(op.input(1), "c", op.input().shape());
  return {like(op.input())};
}

// The equation is its own adjoint. With w its solution for the cotangent, h = a u' gets -w z', and
// p = u' a gets -z' w.
Gradients vjp(const Backward& op) {
  const Var a = op.input();
  const Var z = op.output();
  const Var u = polar(a).u;
  const Var w = reapply(op, {a, op.grad()})[0];
  const Var du = around_transpose(z, w, a) + around_transpose(a, w, z);
  return {-(around_transpose(w, z, u) + around_transpose(u, z, w) + polar_factor_vjp(a, u, du)), w};
}

// Between the singular vectors it divides by s[i] + s[j], and outside their span by s.
Results expand(const Node& op) {
  const Var c = op.input(1);
  const auto [u, s, vh] = svd(op.input());
  const Var vanishes = s <= max(s, {-1, true}) * (4 * machine_epsilon(s.dtype()));
  const Var cv = require_determined("polar", times_transposed(c, vh), vanishes);
  const Var inner = transposed_times(u, cv);
  const Var within = matmul(u, inner / (as_row(s) + as_column(s)));
  if (c.dim(-2) == c.dim(-1)) return {matmul(within, vh)};
  const Var left = where(is_tall(c), (cv - matmul(u, inner)) / as_row(s), 0);
  const Var right = (transposed_times(u, c) - matmul(inner, vh)) / as_column(s);
  return {matmul(within + left, vh) + matmul(u, where(is_tall(transposed(c)), right, 0))};
}

Samples samples(Sampler& make) {
  Samples all;
  for (const Ints& shape : {Ints{3, 3}, Ints{2, 3, 2}, Ints{2, 3}, Ints{2, 0}})
    all.push_back({{dominant_matrices(make, shape), make.floats(shape)}});
  all.push_back({{make.floats({2, 2}), make.floats({2, 3})}, {}, "must have shape"});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "polar_sylvester",
      .summary =
          "The z with h z + z p = c, for the polar factors a = u p = h u. Derivatives of polar use "
          "it.",
      .inputs = {{"a"}, {"c"}},
      .domain = Domain::floating,
      .axes = {Carried::leading},
      .infer = infer,
      .vjp = vjp,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace pullback::ops::polar_sylvester_op
