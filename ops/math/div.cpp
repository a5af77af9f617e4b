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

Tangents jvp(const Forward& op) {
  const Var da = op.tangent(0);
  if (!op.tangent(1).exists()) return {da / op.input(1)};
  const Var by_b = op.tangent(1) * op.output();
  return {(da.exists() ? da - by_b : -by_b) / op.input(1)};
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
      .jvp = jvp,
      .loop = loop,
      .samples = [](Sampler& make) { return binary_samples(make, 0.5, 2); },
  });
}

}  // namespace ops::div_op
}  // namespace pullback
