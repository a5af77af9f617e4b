#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var stop_gradient(Var x) { return apply_op("stop_gradient", {x}); }

namespace ops::stop_gradient_op {

OpDef define() {
  // A simplified graph may still be differentiated, so only lowering removes it.
  return {
      .name = "stop_gradient",
      .summary = "x, as a constant to differentiation.",
      .inputs = {{"x"}},
      .traits = {.halves = true},
      .axes = {Carried::unnamed},
      .infer = [](const Inference& op) -> Types { return {op.input().type()}; },
      .no_gradient = "stopping it is the op's purpose",
      .lower = [](const Node& op) -> Results { return {op.input()}; },
      .samples = [](Sampler& make) { return unary_samples(make); },
  };
}

}  // namespace ops::stop_gradient_op
}  // namespace pullback
