#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var tan(Var x) { return apply_op("tan", {x}); }

namespace ops::tan_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * (1 + square(op.output()))}; }

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).tan; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "tan",
      .summary = "The tangent.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make, -1.2, 1.2); },
  });
}

}  // namespace ops::tan_op
}  // namespace pullback
