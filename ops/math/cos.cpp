#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var cos(Var x) { return apply_op("cos", {x}); }

namespace ops::cos_op {
namespace {

Gradients vjp(const Backward& op) { return {-(op.grad() * sin(op.input()))}; }

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).cos; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "cos",
      .summary = "The cosine.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::cos_op
}  // namespace pullback
