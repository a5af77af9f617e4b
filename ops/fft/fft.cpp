#include "ops/fft/shared/fourier.hpp"
#include "ops/kit/op.hpp"

namespace pullback {
namespace ops::fft_op {
namespace {

constexpr FourierKind kind = {.is_real = false, .is_inverse = false};

// The matrix is symmetric, so its adjoint is its conjugate.
Gradients vjp(const Backward& op) { return {ifft(op.grad(), adjoint_options(op))}; }

}  // namespace

OpDef define() {
  return fourier(
      {.name = "fft",
       .summary = "The discrete Fourier transform of pairs (real, imaginary) in the last axis.",
       .vjp = vjp},
      kind);
}

}  // namespace ops::fft_op

Var fft(Var z, const FftOptions& options) {
  return ops::apply_fourier("fft", ops::fft_op::kind, z, options);
}

}  // namespace pullback
