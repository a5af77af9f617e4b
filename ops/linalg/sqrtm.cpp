#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"
#include "ops/linalg/shared/matrix_function.hpp"

namespace pullback {

Var sqrtm(Var a) { return apply_op("sqrtm", {a}); }

namespace ops::sqrtm_op {
namespace {

Gradients vjp(const Backward& op) { return {apply_op("sqrtm_backward", {op.output(), op.grad()})}; }

Kernel kernel(Binding& op) { return with_scratch(op, kernels::sqrtm_kernel(matrix_batch(op))); }

}  // namespace

OpDef define() {
  return matrix_function({
      .name = "sqrtm",
      .summary = "The principal square root of each square matrix, which must be real.",
      .vjp = vjp,
      .kernel = kernel,
  });
}

}  // namespace ops::sqrtm_op
}  // namespace pullback
