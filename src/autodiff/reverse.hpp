// Reverse mode through a chosen part of a graph.
#pragma once

#include <span>
#include <vector>

#include "pullback/op_def.hpp"

namespace pullback {

/// `ops::pull_back` along these nodes alone, which are in the graph's order.
Gradients pull_back_through(std::vector<Node> nodes, std::span<const Var> ys,
                            std::span<const Var> xs, std::span<const Var> cotangents);

}  // namespace pullback
