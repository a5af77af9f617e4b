#include "ops/support/gelu.hpp"

#include "ops/support/op.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback::ops {
namespace {

// The approximate gate is exactly 0 or 1 beyond the limit, where the cube could overflow.
Var within_gate(Var x) { return clip(x, -30, 30); }

}  // namespace

std::vector<AttrSpec> gelu_schema() {
  return {{"approximate", AttrType::text, "none", {"none", "tanh"}}};
}

bool is_exact_gelu(const Node& op) {
  return op.choice<GeluApproximation>("approximate") == GeluApproximation::none;
}

// (1 + tanh(u)) / 2 = sigmoid(2 u).
Var gelu_gate(const Node& op, Var x) {
  if (is_exact_gelu(op)) return erf(x * (1 / std::numbers::sqrt2)) * 0.5 + 0.5;
  x = within_gate(x);
  return sigmoid(x * (square(x) * gelu_cubic + 1) * (2 * gelu_linear));
}

Var gelu_gate_slope(const Node& op, Var x) {
  if (is_exact_gelu(op)) return exp(square(x) * -0.5) * (gelu_linear / 2);
  const Var gate = gelu_gate(op, x);
  return gate * (1 - gate) * (square(within_gate(x)) * (3 * gelu_cubic) + 1) * (2 * gelu_linear);
}

}  // namespace pullback::ops
