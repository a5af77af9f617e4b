#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var log1p(Var x) { return apply_op("log1p", {x}); }

namespace ops::log1p_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() / (1 + op.input())}; }

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).log1p; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "log1p",
      .summary = "log(1 + x), accurate near 0.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make, -0.8, 3); },
  });
}

}  // namespace ops::log1p_op
}  // namespace pullback
