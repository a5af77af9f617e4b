#include "ops/activation/shared/gelu.hpp"

#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback::ops {
namespace {

// The approximate gate is exactly 0 or 1 beyond the limit, where the cube could overflow.
Var within_gate(Var x) { return clip(x, -30, 30); }

// (1 + tanh(u)) / 2 = sigmoid(2 u).
Var gate_logit(Var x) {
  x = within_gate(x);
  return x * (square(x) * gelu_cubic + 1) * (2 * gelu_linear);
}

}  // namespace

std::vector<AttrSpec> gelu_schema() {
  return {{"approximate", AttrType::text, "none", {"none", "tanh"}}};
}

bool is_exact_gelu(const Node& op) {
  return op.choice<GeluApproximation>("approximate") == GeluApproximation::none;
}

Var gelu_gate(const Node& op, Var x) {
  if (is_exact_gelu(op)) return erf(x * (1 / std::numbers::sqrt2)) * 0.5 + 0.5;
  return sigmoid(gate_logit(x));
}

Var gelu_gate_slope(const Node& op, Var x) {
  if (is_exact_gelu(op)) return exp(square(x) * -0.5) * (gelu_linear / 2);
  return times_sigmoid_slope((square(within_gate(x)) * (3 * gelu_cubic) + 1) * (2 * gelu_linear),
                             gate_logit(x));
}

}  // namespace pullback::ops
