// The ops at the end of a model that a loss or a metric looks through.
#pragma once

#include "graph/op_names.hpp"

namespace pullback {

/// Whether the result has the elements of the first input in their order, but for rounding.
inline bool keeps_elements(const Node& node) {
  if (node.is(op::cast)) return is_floating(node.output().dtype());
  return is_one_of(
      node, {op::identity, op::reshape, op::flatten, op::squeeze, op::unsqueeze, op::check_finite});
}

}  // namespace pullback
