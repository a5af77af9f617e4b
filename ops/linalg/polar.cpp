#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"
#include "ops/linalg/shared/polar_factor.hpp"

namespace pullback {

PolarResult polar(Var a) {
  const std::vector<Var> results = a.graph().apply("polar", {a});
  return {results[0], results[1]};
}

namespace ops::polar_op {
namespace {

Types infer(const Inference& op) {
  const Var a = op.input();
  batch_and(a);
  return {like(a), {a.dtype(), batch_and(a, {a.dim(-1), a.dim(-1)})}};
}

// p = u' a.
Gradients vjp(const Backward& op) {
  const Var a = op.input();
  const Var u = op.output(0);
  const Var dp = op.grad(1);
  if (!dp.exists()) return {polar_factor_vjp(a, u, op.grad(0))};
  const Var through_p = times_transposed(a, dp);
  const Var du = op.grad(0).exists() ? op.grad(0) + through_p : through_p;
  return {polar_factor_vjp(a, u, du) + matmul(u, dp)};
}

Results expand(const Node& op) {
  const auto [u, s, vh] = svd(op.input());
  const Var half = transposed_times(vh, as_column(0.5 * s) * vh);
  return {matmul(u, vh), half + transposed(half)};
}

Samples samples(Sampler& make) {
  Samples all = matrix_samples(make);
  all.push_back({{Tensor::from<double>({3, 2}, {0, 2, -2, 0, 0, 0})}});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "polar",
      .summary =
          "The factors a = u p: orthonormal columns or rows, and the symmetric square root of a' "
          "a.",
      .inputs = {{"a"}},
      .domain = Domain::floating,
      .axes = {Carried::leading},
      .infer = infer,
      .vjp = vjp,
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::polar_op
}  // namespace pullback
