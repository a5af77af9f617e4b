#include "kernels/linalg/matrix_functions.hpp"
#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback::ops::sqrtm_backward_op {
namespace {

// For the cotangent g of z, and w with y w + w y = g: ddy = w, and y gets -(z w' + w' z).
Gradients vjp(const Backward& op) {
  const Var z = op.output();
  const Var w = reapply(op, {transposed(op.input()), op.grad()})[0];
  return {-(times_transposed(z, w) + transposed_times(w, z)), w};
}

Kernel kernel(Binding& op) {
  return with_scratch(op, kernels::sqrtm_backward_kernel(matrix_batch(op)));
}

}  // namespace

OpDef define() {
  return {
      .name = "sqrtm_backward",
      .summary = "The gradient of sqrtm from its result y: the z with y' z + z y' = dy.",
      .inputs = {{"y"}, {"dy"}},
      .domain = Domain::floating,
      .axes = {Carried::leading},
      .infer = square_pair_type,
      .vjp = vjp,
      .kernel = kernel,
      .samples = square_pair_samples,
  };
}

}  // namespace pullback::ops::sqrtm_backward_op
