#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops::tanh_backward_op {

OpDef define() {
  return saturating_gradient(
      {
          .name = "tanh_backward",
          .summary = "The gradient of tanh, from its input or else from its result.",
      },
      {
          .loop = &kernels::ActivationLoops::tanh_backward,
          .slope_at_input = [](Var x) { return times_sigmoid_slope(4, x + x); },
          .slope_at_result = [](Var y) { return 1 - square(y); },
          .bend = [](Var x) { return -2 * tanh(x); },
      });
}

}  // namespace pullback::ops::tanh_backward_op
