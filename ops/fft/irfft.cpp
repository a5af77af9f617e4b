#include "ops/fft/shared/fourier.hpp"
#include "ops/kit/op.hpp"

namespace pullback {
namespace ops::irfft_op {
namespace {

constexpr FourierKind kind = {.is_real = true, .is_inverse = true};

// A term also acts through its mirror image.
Gradients vjp(const Backward& op) {
  return {rfft(op.grad(), adjoint_options(op)) * multiplicities(op)};
}

}  // namespace

OpDef define() {
  return fourier(
      {.name = "irfft",
       .summary = "The real signal of that `length`, by default even, whose `rfft` is z.",
       .vjp = vjp},
      kind);
}

}  // namespace ops::irfft_op

Var irfft(Var z, const FftOptions& options) {
  return ops::apply_fourier("irfft", ops::irfft_op::kind, z, options);
}

}  // namespace pullback
