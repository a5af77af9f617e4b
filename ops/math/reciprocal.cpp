#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var reciprocal(Var x) { return apply_op("reciprocal", {x}); }

namespace ops::reciprocal_op {
namespace {

Gradients vjp(const Backward& op) { return {-(op.grad() * square(op.output()))}; }

Results expand(const Node& op) { return {1 / op.input()}; }

}  // namespace

OpDef define() {
  return {
      .name = "reciprocal",
      .summary = "1 / x.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .traits = {.elementwise = true},
      .vjp = vjp,
      .expand = expand,
      .samples = [](Sampler& make) { return unary_samples(make, 0.4, 4); },
  };
}

}  // namespace ops::reciprocal_op
}  // namespace pullback
