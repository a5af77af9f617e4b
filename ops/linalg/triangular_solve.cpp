#include "ops/kit/op.hpp"
#include "ops/linalg/shared/linear_system.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback {

Var triangular_solve(Var a, Var b, const TriangularSolveOptions& options) {
  return apply_op("triangular_solve", {a, b},
                  {{"upper", options.upper},
                   {"transpose", options.transpose},
                   {"unit_diagonal", options.unit_diagonal}});
}

namespace ops::triangular_solve_op {
namespace {

// As for solve, but only the elements of a that are read have a gradient.
Gradients vjp(const Backward& op) {
  const bool transpose = op.flag("transpose");
  const Var x = as_system_matrix(op, op.output());
  const Var db =
      reapply(op, {op.input(), as_system_matrix(op, op.grad())}, {{"transpose", !transpose}})[0];
  const Var da = transpose ? -times_transposed(x, db) : -times_transposed(db, x);
  const int skipped = op.flag("unit_diagonal") ? 1 : 0;
  return {op.flag("upper") ? triu(da, skipped) : tril(da, -skipped), from_system_matrix(op, db)};
}

Kernel kernel(Binding& op) {
  const kernels::Triangle triangle = {op.flag("upper"), op.flag("transpose"),
                                      op.flag("unit_diagonal")};
  return with_scratch(
      op, kernels::triangular_solve_kernel(matrix_batch(op), op.input_shape(1).back(), triangle));
}

Samples samples(Sampler& make) {
  Samples all = system_samples(make);
  all[0].attrs = {{"upper", true}, {"transpose", true}};
  all[1].attrs = {{"unit_diagonal", true}, {"transpose", true}};
  all[2].attrs = {{"upper", true}, {"unit_diagonal", true}};
  return all;
}

}  // namespace

OpDef define() {
  return square_system({
      .name = "triangular_solve",
      .summary = "x with a x = b, reading one triangle of a.",
      .attrs = {{"upper", AttrType::flag, false},
                {"transpose", AttrType::flag, false},
                {"unit_diagonal", AttrType::flag, false}},
      .vjp = vjp,
      .kernel = kernel,
      .samples = samples,
  });
}

}  // namespace ops::triangular_solve_op
}  // namespace pullback
