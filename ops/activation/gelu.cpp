#include <numbers>

#include "ops/support/activation.hpp"
#include "ops/support/op.hpp"

namespace pullback {

Var gelu(Var x, const GeluOptions& options) {
  return apply_op("gelu", {x}, {{"approximate", options.approximate}});
}

namespace ops::gelu_op {
namespace {

constexpr double density_at_zero = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

bool is_exact(const Node& op) {
  return op.choice<GeluApproximation>("approximate") == GeluApproximation::none;
}

Var normal_cdf(Var x) { return erf(x * (1 / std::numbers::sqrt2)) * 0.5 + 0.5; }

// (1 + tanh(u)) / 2 = sigmoid(2 u), with u = sqrt(2 / pi) (x + 0.044715 x^3). It is exactly 0 or 1
// beyond the limit, where the cube could overflow.
Var approximate_cdf(Var x) {
  constexpr double slope = 4 * density_at_zero;
  const Var limited = clip(x, -30, 30);
  return sigmoid(limited * (square(limited) * (slope * 0.044715) + slope));
}

Var formula(const Node& op, Var x) {
  return x * (is_exact(op) ? normal_cdf(x) : approximate_cdf(x));
}

Gradients vjp(const Backward& op) {
  if (!is_exact(op)) return op.differentiate_expansion();
  const Var x = op.input();
  return {op.grad() * (normal_cdf(x) + x * exp(square(x) * -0.5) * density_at_zero)};
}

Samples samples(Sampler& make) {
  return {{{make.floats({9})}, {{"approximate", "tanh"}}},
          {{make.floats({2})}, {{"approximate", "sigmoid"}}, "none or tanh"}};
}

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "gelu",
          .summary = "x times the standard normal distribution function of x.",
          .attrs = {{"approximate", AttrType::text, "none", {"none", "tanh"}}},
          .vjp = vjp,
          .samples = samples,
      },
      formula);
}

}  // namespace ops::gelu_op
}  // namespace pullback
