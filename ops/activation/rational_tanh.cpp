#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var rational_tanh(Var x) { return apply_op("rational_tanh", {x}); }

namespace ops::rational_tanh_op {
namespace {

constexpr double height = 1.7159, rate = 2.0 / 3, quartic = 1.41645;

// Beyond this the result has long been constant, and the fourth power would soon overflow.
Var argument(Var x) { return clip(x * rate, -1e8, 1e8); }

// p(a) / a, where p(a) = a + a^2 + quartic a^4.
Var secant(Var a) { return 1 + a + quartic * (a * square(a)); }

// sign(y) (1 - 1 / (1 + p)), in a form that does not cancel near 0.
Var formula(const Node& /*op*/, Var x) {
  const Var y = argument(x), a = abs(y);
  return height * (y * secant(a) / (1 + a * secant(a)));
}

Gradients vjp(const Backward& op) {
  const Var a = abs(argument(op.input()));
  const Var r = 1 / (1 + a * secant(a));
  return {op.grad() * (height * rate * (1 + 2 * a + 4 * quartic * (a * square(a))) * r * r)};
}

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "rational_tanh",
          .summary = "A rational function near 1.7159 tanh(2 x / 3).",
          .vjp = vjp,
      },
      formula);
}

}  // namespace ops::rational_tanh_op
}  // namespace pullback
