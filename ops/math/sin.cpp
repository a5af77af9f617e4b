#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var sin(Var x) { return apply_op("sin", {x}); }

namespace ops::sin_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * cos(op.input())}; }

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).sin; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "sin",
      .summary = "The sine.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::sin_op
}  // namespace pullback
