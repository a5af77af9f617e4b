#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var atan(Var x) { return apply_op("atan", {x}); }

namespace ops::atan_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() / (1 + square(op.input()))}; }

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).atan; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "atan",
      .summary = "The inverse tangent.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::atan_op
}  // namespace pullback
