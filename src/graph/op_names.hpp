// Telling which op a node applies, by symbols such as op::permute.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include "graph/op_symbols.hpp"
#include "pullback/op_def.hpp"

namespace pullback {

/// False for no node.
inline bool is_one_of(const Node& node, std::initializer_list<std::string_view> ops) {
  return node && std::ranges::count(ops, std::string_view(node.op().name)) > 0;
}

}  // namespace pullback
