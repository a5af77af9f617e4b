// Long runs of ops on scalars and short vectors, for a register program to do in one call.
#pragma once

#include "pullback/ops/control.hpp"

namespace pullback {

struct ScalarRun {
  std::vector<Node> nodes;
  /// The id of the first node of the graph that has to wait for it.
  std::size_t before;
};

/// Among the `live` nodes of a lowered graph, in their order.
std::vector<ScalarRun> find_scalar_runs(std::span<const Node> live);

}  // namespace pullback
