#include <cmath>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var cbrt(Var x) { return apply_op("cbrt", {x}); }

namespace ops::cbrt_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() / (3 * square(op.output()))}; }

Loop loop(const Node& op) {
  return floating_loop(op, [](auto x) { return std::cbrt(x); });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "cbrt",
      .summary = "The real cube root.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make, -4, -0.2); },
  });
}

}  // namespace ops::cbrt_op
}  // namespace pullback
