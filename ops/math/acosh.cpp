#include <cmath>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var acosh(Var x) { return apply_op("acosh", {x}); }

namespace ops::acosh_op {
namespace {

Gradients vjp(const Backward& op) {
  const Var x = op.input();
  return {op.grad() / (sqrt(x - 1) * sqrt(x + 1))};
}

Loop loop(const Node& op) {
  return floating_loop(op, [](auto x) { return std::acosh(x); });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "acosh",
      .summary = "The inverse hyperbolic cosine.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make, 1.3, 4); },
  });
}

}  // namespace ops::acosh_op
}  // namespace pullback
