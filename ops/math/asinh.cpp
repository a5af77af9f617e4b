#include <cmath>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var asinh(Var x) { return apply_op("asinh", {x}); }

namespace ops::asinh_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() / hypot(op.input(), 1)}; }

Loop loop(const Node& op) {
  return floating_loop(op, [](auto x) { return std::asinh(x); });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "asinh",
      .summary = "The inverse hyperbolic sine.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::asinh_op
}  // namespace pullback
