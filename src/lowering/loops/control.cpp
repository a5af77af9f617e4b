#include "lowering/loops/control.hpp"

#include "lowering/lowered_op.hpp"
#include "ops/control/shared/control.hpp"

namespace pullback {
namespace {

using SharedControl = std::shared_ptr<const Control>;

const OpDef& control_op() {
  static const OpDef definition{
      .name = "control",
      .inputs = {{"inputs", Role::any, Arity::variadic}},
      .traits = {.halves = true},
      .infer = [](const Inference& op) { return ops::payload_of<SharedControl>(op)->results; },
      .kernel = ops::planned_with_bodies,
  };
  return definition;
}

}  // namespace

std::span<const Var> Control::recorded() const {
  return std::span(bodies[0]->outputs()).subspan(carries + stacked);
}

Results apply_control(Graph& graph, const std::vector<Var>& inputs, SharedControl control) {
  return apply_with_symbols(graph, control_op(), inputs, {}, 0, {},
                            ops::as_payload(std::move(control)));
}

SharedControl control_of(const Node& node) {
  return node && &node.op() == &control_op() ? ops::payload_of<SharedControl>(node) : nullptr;
}

}  // namespace pullback
