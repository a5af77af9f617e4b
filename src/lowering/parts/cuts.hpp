// Where a graph with symbols can be cut, so that planning its parts alone loses next to nothing.
#pragma once

#include <limits>

#include "passes/rewrite.hpp"

namespace pullback {

struct Cuts {
  /// In place of a part: each part that reads the node has a copy of it. Such are views, moves that
  /// their readers look through, and what follows from weights and sizes alone.
  static constexpr std::size_t shared = std::numeric_limits<std::size_t>::max();

  /// The nodes that the outputs need, but for shared ones, part by part. A part reads only those
  /// before it. The last has no nodes, and stands for the outputs that no other computes.
  std::vector<std::vector<Node>> parts;
  /// By the id of a node.
  std::vector<std::size_t> part_of;

  /// Makes each part for which `joins` is set one with the part before it.
  void merge(const std::vector<bool>& joins);
};

/// With the ops expanded that will be anyway, whatever the sizes.
Graph expand_for_cuts(const Graph& simplified, RuleLog& log);

/// For such a graph.
Cuts find_cuts(const Graph& graph);

}  // namespace pullback
