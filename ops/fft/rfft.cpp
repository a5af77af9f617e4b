#include "ops/fft/shared/fourier.hpp"
#include "ops/kit/op.hpp"

namespace pullback {
namespace ops::rfft_op {
namespace {

constexpr FourierKind kind = {.is_real = true, .is_inverse = false};

// The inverse adds each term's mirror image, which the result does not have.
Gradients vjp(const Backward& op) {
  return {irfft(op.grad() / multiplicities(op), adjoint_options(op))};
}

}  // namespace

OpDef define() {
  return fourier(
      {.name = "rfft",
       .summary = "The first n / 2 + 1 terms of the Fourier transform of a real signal, as pairs.",
       .vjp = vjp},
      kind);
}

}  // namespace ops::rfft_op

Var rfft(Var x, const FftOptions& options) {
  return ops::apply_fourier("rfft", ops::rfft_op::kind, x, options);
}

}  // namespace pullback
