#pragma once

#include <algorithm>
#include <span>

#include "graph/data.hpp"

namespace pullback {

/// Whether the variable is present, and of a dtype that has derivatives.
inline bool carries_gradient(Var variable) {
  return variable.exists() && is_floating(variable.dtype());
}

/// Whether derivatives pass between the variable and the inputs of its producer.
inline bool passes_gradient(Var variable) {
  const Node node = variable.producer();
  return carries_gradient(variable) && node && node.op().no_gradient.empty();
}

/// Whether the op is differentiated by a rule, and not through its expansion.
inline bool has_own_rule(const OpDef& op) { return op.vjp || op.jvp; }

/// The id of the oldest variable that is present. Nothing before it depends on any of them.
inline std::uint32_t first_id(std::span<const Var> variables) {
  std::uint32_t first = detail::no_node;
  for (const Var each : variables) {
    if (each.exists()) first = std::min(first, Access::id(each));
  }
  return first;
}

}  // namespace pullback
