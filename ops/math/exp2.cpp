#include <cmath>
#include <numbers>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var exp2(Var x) { return apply_op("exp2", {x}); }

namespace ops::exp2_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * std::numbers::ln2 * op.output()}; }

Loop loop(const Node& op) {
  return floating_loop(op, [](auto x) { return std::exp2(x); });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "exp2",
      .summary = "2 to the power x.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::exp2_op
}  // namespace pullback
