#include <cmath>
#include <numbers>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var erfc(Var x) { return apply_op("erfc", {x}); }

namespace ops::erfc_op {
namespace {

Gradients vjp(const Backward& op) {
  return {op.grad() * (-2 * std::numbers::inv_sqrtpi) * exp(-square(op.input()))};
}

Loop loop(const Node& op) {
  return floating_loop(op, [](auto x) { return std::erfc(x); });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "erfc",
      .summary = "1 - erf(x), accurate for large x.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::erfc_op
}  // namespace pullback
