#include "ops/kit/op.hpp"
#include "ops/linalg/shared/linear_system.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback {

Var solve(Var a, Var b) { return apply_op("solve", {a, b}); }

namespace ops::solve_op {
namespace {

// db solves a' db = dx, and da = -db x'.
Gradients vjp(const Backward& op) {
  const Var db = solve(transposed(op.input()), as_system_matrix(op, op.grad()));
  return {-times_transposed(db, as_system_matrix(op, op.output())), from_system_matrix(op, db)};
}

Kernel kernel(Binding& op) {
  return with_scratch(op, kernels::solve_kernel(matrix_batch(op), op.input_shape(1).back()));
}

Samples samples(Sampler& make) {
  Samples all = system_samples(make);
  all.push_back({{make.floats({2, 3}), make.floats({2})}, {}, "square matrices"});
  return all;
}

}  // namespace

OpDef define() {
  return square_system({
      .name = "solve",
      .summary = "x with a x = b, for square matrices a.",
      .vjp = vjp,
      .kernel = kernel,
      .samples = samples,
  });
}

}  // namespace ops::solve_op
}  // namespace pullback
