#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var expm1(Var x) { return apply_op("expm1", {x}); }

namespace ops::expm1_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * exp(op.input())}; }

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).expm1; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "expm1",
      .summary = "exp(x) - 1, accurate near 0.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::expm1_op
}  // namespace pullback
