#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var div(const Operand& a, const Operand& b) { return apply_op("div", {a, b}); }

namespace ops::div_op {
namespace {

Gradients vjp(const Backward& op) {
  const Var da = op.grad() / op.input(1);
  return {da, -(da * op.output())};
}

Loop loop(const Node& op) { return kernels::arithmetic_loops(op.input().dtype()).div; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "div",
      .summary = "a / b, in floating point.",
      .inputs = {{"a"}, {"b"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return binary_samples(make, 0.5, 2); },
  });
}

}  // namespace ops::div_op
}  // namespace pullback
