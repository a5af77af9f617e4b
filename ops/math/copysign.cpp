#include <cmath>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var copysign(const Operand& a, const Operand& b) { return apply_op("copysign", {a, b}); }

namespace ops::copysign_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * sign(op.input(0)) * sign(op.output())}; }

Loop loop(const Node& op) {
  return floating_loop(op, [](auto a, auto b) { return std::copysign(a, b); });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "copysign",
      .summary = "The magnitude of a with the sign bit of b.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return binary_samples(make); },
  });
}

}  // namespace ops::copysign_op
}  // namespace pullback
