#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback {

LuResult lu(Var a) {
  const Results results = a.graph().apply("lu", {a});
  return {results[0], results[1], results[2]};
}

namespace ops::lu_op {
namespace {

Types infer(const Inference& op) {
  const Var a = op.input();
  const Dim k = shorter_side(a);
  return {{a.dtype(), batch_and(a, {a.dim(-2), k})},
          {a.dtype(), batch_and(a, {k, a.dim(-1)})},
          {int64, batch_and(a, {a.dim(-2)})}};
}

// For square factors, d(l u) = inverse(l') (strict_lower(l' dl) + upper(du u')) inverse(u'). The
// further rows of a tall l are those of l u times inverse(u), and the further columns of a wide u
// are inverse(l) times those of l u. One of the two parts is empty.
Gradients vjp(const Backward& op) {
  const Var a = op.input();
  const Dim k = shorter_side(a);
  const auto first = [&](Var x, Axis axis) { return narrow(x, axis, 0, k); };
  const auto further = [&](Var x, Axis axis) { return narrow(x, axis, k, x.dim(axis.index) - k); };
  const auto cotangent = [&](std::size_t i) {
    return op.grad(i).exists() ? op.grad(i) : zeros_like(op.output(i));
  };
  const Var l = first(op.output(0), -2), u = first(op.output(1), -1);
  const auto after_l = [&](Var x) {
    return triangular_solve(l, x, {.transpose = true, .unit_diagonal = true});
  };
  const auto before_u = [&](Var x) {
    return transposed(triangular_solve(u, transposed(x), {.upper = true}));
  };
  const Var below = before_u(further(cotangent(0), -2));
  const Var beside = after_l(further(cotangent(1), -1));
  const Var dl = first(cotangent(0), -2) - times_transposed(beside, further(op.output(1), -1));
  const Var du = first(cotangent(1), -1) - transposed_times(further(op.output(0), -2), below);
  const Var square = after_l(
      before_u(tril(transposed_times(l, tril(dl, -1)), -1) + triu(times_transposed(triu(du), u))));
  const Var in_pivot_order =
      concat({concat({square, beside}, -1), pad(below, {0, a.dim(-1) - k}, {.axes = -1})}, -2);
  return {take_along_axis(in_pivot_order, as_column(argsort(op.output(2))), -2)};
}

Kernel kernel(Binding& op) { return with_scratch(op, kernels::lu_kernel(matrix_batch(op))); }

Samples samples(Sampler& make) {
  Samples all = matrix_samples(make);
  all.push_back({{Tensor::from<double>({3, 3}, {0.5, 2, 0.25, 0.75, -0.5, 2, -2, 0.5, 1})}});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "lu",
      .summary = "The triangles l and u, and the order of the rows of a in which it is l u.",
      .inputs = {{"a"}},
      .domain = Domain::floating,
      .axes = {Carried::leading},
      .infer = infer,
      .vjp = vjp,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace ops::lu_op
}  // namespace pullback
