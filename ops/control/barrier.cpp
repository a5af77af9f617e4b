#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops::barrier_op {

OpDef define() {
  return {
      .name = "barrier",
      .summary = "x, which the optimiser does not see through.",
      .inputs = {{"x"}},
      .traits = {.view = true, .halves = true, .routing = true},
      .axes = {Carried::unnamed},
      .infer = [](const Inference& op) -> Types { return {op.input().type()}; },
      .vjp = [](const Backward& op) -> Gradients { return {op.grad()}; },
      .samples = [](Sampler& make) { return unary_samples(make); },
  };
}

}  // namespace pullback::ops::barrier_op
