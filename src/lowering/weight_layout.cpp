#include "lowering/lowered_op.hpp"
#include "lowering/rules.hpp"
#include "ops/kit/spatial.hpp"

namespace pullback::ops {

Results keep_layout_of_weights(const Rewrite& op) {
  // A view that no rule looks through.
  static const OpDef barrier{
      .name = "barrier",
      .inputs = {{"x"}},
      .traits = {.view = true, .halves = true},
      .infer = [](const Inference& node) -> Types { return {node.input().type()}; },
  };
  const Results last = lower_to_channels_last(op);
  return last.empty() ? last : apply_lowered(barrier, last);
}

}  // namespace pullback::ops
