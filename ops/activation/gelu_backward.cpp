#include "kernels/elementwise/activation_loops.hpp"
#include "ops/activation/shared/activation.hpp"
#include "ops/activation/shared/gelu.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::gelu_backward_op {
namespace {

Var slope(const Node& op, Var x) { return gelu_gate(op, x) + x * gelu_gate_slope(op, x); }

Loop loop(const Node& op) {
  const kernels::ActivationLoops& loops = kernels::activation_loops(op.input().dtype());
  return is_exact_gelu(op) ? loops.gelu_backward : loops.tanh_gelu_backward;
}

Samples samples(Sampler& make) {
  return {{{make.floats({9}), make.floats({9})}, {{"approximate", "tanh"}}}};
}

}  // namespace

OpDef define() {
  return activation_gradient(
      {
          .name = "gelu_backward",
          .summary = "The gradient of gelu at x.",
          .inputs = {{"dy"}, {"x"}},
          .attrs = gelu_schema(),
          .loop = loop,
          .samples = samples,
      },
      slope);
}

}  // namespace ops::gelu_backward_op
}  // namespace pullback
