#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var exp(Var x) { return apply_op("exp", {x}); }

namespace ops::exp_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * op.output()}; }

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).exp; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "exp",
      .summary = "e to the power x.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::exp_op
}  // namespace pullback
