#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback::ops::adjugate_backward_op {
namespace {

// The cofactors of one row are linear in each other row. So they change along dy' by the sum, over
// the other rows, of the cofactors of a with that row taken from dy'.
Results expand(const Node& op) {
  square_pair_type(op);
  const Var a = op.input();
  const Var is_replaced = as_column(eye(op.graph(), a.dim(-1), {.dtype = boolean}));
  const Var variants = where(is_replaced, unsqueeze(transposed(op.input(1)), -3), unsqueeze(a, -3));
  return {sum(where(is_replaced, 0, transposed(adjugate(variants))), {-3})};
}

// The Hessian of det is symmetric, so dy needs no more than this op.
Gradients vjp(const Backward& op) {
  if (op.needs(0)) return op.differentiate_expansion();
  return {Var(), transposed(reapply(op, {op.input(), transposed(op.grad())})[0])};
}

Kernel kernel(Binding& op) {
  return with_scratch(op, kernels::adjugate_backward_kernel(matrix_batch(op)));
}

Samples samples(Sampler& make) {
  Samples all = square_pair_samples(make);
  all.push_back({{Tensor::from<double>({3, 3}, {0, 2, 4, 0, 1, 2, 0, 3, 6}), make.floats({3, 3})}});
  return all;
}

}  // namespace

OpDef define() {
  return {
      .name = "adjugate_backward",
      .summary = "The gradient of adjugate, at any rank.",
      .inputs = {{"a"}, {"dy"}},
      .domain = Domain::floating,
      .axes = {Carried::leading},
      .infer = square_pair_type,
      .vjp = vjp,
      .expand = expand,
      .kernel = kernel,
      .samples = samples,
  };
}

}  // namespace pullback::ops::adjugate_backward_op
