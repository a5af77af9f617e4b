#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback::ops::sigmoid_backward_op {

OpDef define() {
  return saturating_gradient(
      {
          .name = "sigmoid_backward",
          .summary = "The gradient of sigmoid, from its input or else from its result.",
      },
      {
          .loop = &kernels::ActivationLoops::sigmoid_backward,
          .slope_at_input = [](Var x) { return sigmoid(x) * sigmoid(-x); },
          .slope_at_result = [](Var y) { return y * (1 - y); },
          .bend = [](Var x) { return -tanh(x * 0.5); },
      });
}

}  // namespace pullback::ops::sigmoid_backward_op
