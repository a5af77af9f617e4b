#include "ops/kit/op.hpp"
#include "ops/linalg/shared/matrices.hpp"
#include "ops/linalg/shared/matrix_function.hpp"

namespace pullback {

Var logm(Var a) { return apply_op("logm", {a}); }

namespace ops::logm_op {
namespace {

Gradients vjp(const Backward& op) { return {matrix_function_vjp(op, magnitude(op.input()))}; }

Kernel kernel(Binding& op) { return with_scratch(op, kernels::logm_kernel(matrix_batch(op))); }

}  // namespace

OpDef define() {
  return matrix_function({
      .name = "logm",
      .summary = "The principal logarithm of each square matrix, which must be real.",
      .vjp = vjp,
      .kernel = kernel,
  });
}

}  // namespace ops::logm_op
}  // namespace pullback
