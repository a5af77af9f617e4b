// Telling the ops at the end of a model apart.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "pullback/graph.hpp"

namespace pullback {

inline bool is_any_of(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::any_of(ops, [&](std::string_view op) { return node.is(op); });
}

/// Whether the result has the elements of the first input in their order, but for rounding.
inline bool keeps_elements(const Node& node) {
  if (node.is("cast")) return is_floating(node.output().dtype());
  return is_any_of(node,
                   {"identity", "reshape", "flatten", "squeeze", "unsqueeze", "check_finite"});
}

}  // namespace pullback
