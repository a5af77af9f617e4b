// What a graph asks of the sizes of its symbols. Simplifying may drop a node that would refuse
// them, so one node of each kind is kept from before, to be inferred again.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// The first of each kind among the nodes that have symbols, apart from computed ones.
Graph size_checks(const Graph& model);

/// Throws what the first node of the model that refuses these sizes would.
void check_sizes(const Graph& checks, const Bindings& dims);

}  // namespace pullback
