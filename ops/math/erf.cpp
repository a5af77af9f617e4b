#include <numbers>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var erf(Var x) { return apply_op("erf", {x}); }

namespace ops::erf_op {
namespace {

Gradients vjp(const Backward& op) {
  return {op.grad() * (2 * std::numbers::inv_sqrtpi) * exp(-square(op.input()))};
}

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).erf; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "erf",
      .summary = "The error function.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::erf_op
}  // namespace pullback
