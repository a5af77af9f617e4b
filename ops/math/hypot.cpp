#include <cmath>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var hypot(const Operand& a, const Operand& b) { return apply_op("hypot", {a, b}); }

namespace ops::hypot_op {
namespace {

Gradients vjp(const Backward& op) {
  const Var radius = where(equal(op.output(), 0), 1, op.output());
  return {op.grad() * (op.input(0) / radius), op.grad() * (op.input(1) / radius)};
}

Loop loop(const Node& op) {
  return floating_loop(op, [](auto a, auto b) { return std::hypot(a, b); });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "hypot",
      .summary = "sqrt(a * a + b * b), without overflow. Its gradient at the origin is 0.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return binary_samples(make); },
  });
}

}  // namespace ops::hypot_op
}  // namespace pullback
