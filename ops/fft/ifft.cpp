#include "ops/fft/shared/fourier.hpp"
#include "ops/kit/op.hpp"

namespace pullback {
namespace ops::ifft_op {
namespace {

constexpr FourierKind kind = {.is_real = false, .is_inverse = true};

// The matrix is symmetric, so its adjoint is its conjugate.
Gradients vjp(const Backward& op) { return {fft(op.grad(), adjoint_options(op))}; }

}  // namespace

OpDef define() {
  return fourier({.name = "ifft", .summary = "The inverse of `fft`.", .vjp = vjp}, kind);
}

}  // namespace ops::ifft_op

Var ifft(Var z, const FftOptions& options) {
  return ops::apply_fourier("ifft", ops::ifft_op::kind, z, options);
}

}  // namespace pullback
