#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var identity(Var x) { return apply_op("identity", {x}); }

namespace ops::identity_op {

OpDef define() {
  return {
      .name = "identity",
      .summary = "x under a second name.",
      .inputs = {{"x"}},
      .traits = {.view = true, .halves = true},
      .infer = [](const Inference& op) -> Types { return {op.input().type()}; },
      .vjp = [](const Backward& op) -> Gradients { return {op.grad()}; },
      .simplify = [](const Rewrite& op) -> Results { return {op.input()}; },
      .samples = [](Sampler& make) { return unary_samples(make); },
  };
}

}  // namespace ops::identity_op
}  // namespace pullback
