#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var square(Var x) { return apply_op("square", {x}); }

namespace ops::square_op {

OpDef define() {
  return {
      .name = "square",
      .summary = "x * x.",
      .inputs = {{"x"}},
      .domain = Domain::numeric,
      .traits = {.elementwise = true},
      .vjp = [](const Backward& op) -> Gradients { return {op.grad() * 2 * op.input()}; },
      .expand = [](const Node& op) -> Results { return {op.input() * op.input()}; },
      .samples = [](Sampler& make) { return unary_samples(make); },
  };
}

}  // namespace ops::square_op
}  // namespace pullback
