#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var sinh(Var x) { return apply_op("sinh", {x}); }

namespace ops::sinh_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * cosh(op.input())}; }

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).sinh; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "sinh",
      .summary = "The hyperbolic sine.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::sinh_op
}  // namespace pullback
