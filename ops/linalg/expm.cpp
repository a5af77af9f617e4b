#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"
#include "ops/linalg/shared/matrix_function.hpp"

namespace pullback {

Var expm(Var a) { return apply_op("expm", {a}); }

namespace ops::expm_op {
namespace {

Gradients vjp(const Backward& op) { return {matrix_function_vjp(op, 1)}; }

Kernel kernel(Binding& op) { return with_scratch(op, kernels::expm_kernel(matrix_batch(op))); }

}  // namespace

OpDef define() {
  return matrix_function({
      .name = "expm",
      .summary = "The exponential of each square matrix.",
      .vjp = vjp,
      .kernel = kernel,
  });
}

}  // namespace ops::expm_op
}  // namespace pullback
