// What lowering rules may know about the plan that a graph is being rewritten for.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// Whether the node is being rewritten for a plan that may optimise. If not, a required rule keeps
/// to the plain form of its op.
bool is_optimizing(const Node& node);

/// Whether such a plan computes the variable only when weights have changed: it depends on nothing
/// but constants and weights that the plan leaves alone. Plans share those values, whatever their
/// other shapes.
bool is_invariant(Var variable);

}  // namespace pullback
