#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var cosh(Var x) { return apply_op("cosh", {x}); }

namespace ops::cosh_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * sinh(op.input())}; }

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).cosh; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "cosh",
      .summary = "The hyperbolic cosine.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::cosh_op
}  // namespace pullback
