#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var acos(Var x) { return apply_op("acos", {x}); }

namespace ops::acos_op {
namespace {

Gradients vjp(const Backward& op) {
  const Var x = op.input();
  return {-op.grad() / sqrt((1 - x) * (1 + x))};
}

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).acos; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "acos",
      .summary = "The inverse cosine.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make, -0.8, 0.8); },
  });
}

}  // namespace ops::acos_op
}  // namespace pullback
