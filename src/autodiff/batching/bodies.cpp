#include "autodiff/batching/bodies.hpp"

#include <utility>

#include "graph/op_names.hpp"

namespace pullback::batching {

BodyRule body_rule(const Node& node) {
  static constexpr std::pair<std::string_view, BodyRule> rules[] = {
      {op::cond, map_cond},
      {op::scan, map_scan},
      {op::while_loop, map_while_loop},
      {op::while_loop_backward, map_while_loop_backward},
      {op::custom_gradient, map_custom_gradient},
      {op::custom_jvp, map_custom_jvp},
      {op::linear_map, map_linear_map},
      {op::recompute, map_recompute},
  };
  for (const auto& [name, rule] : rules) {
    if (node.is(name)) return rule;
  }
  return nullptr;
}

Values with_first(Values inputs, std::span<const Var> variables) {
  for (std::size_t i = 0; i < variables.size(); ++i) inputs[i].value = variables[i];
  return inputs;
}

}  // namespace pullback::batching
