#include "lowering/barrier.hpp"

#include "lowering/lowered_op.hpp"

namespace pullback::ops {

Var barrier(Var x) {
  static const OpDef definition{
      .name = "barrier",
      .inputs = {{"x"}},
      .traits = {.view = true, .halves = true},
      .infer = [](const Inference& op) -> Types { return {op.input().type()}; },
  };
  return apply_lowered(definition, {x})[0];
}

}  // namespace pullback::ops
