// Expanding a node. Inference, differentiation and each plan do so anew, so an expansion must be a
// function of the node's inputs and attributes alone.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback {

/// The results of the op's `expand`. Throws if that adds an input, a parameter or state, or leaves
/// the key or the stream of a draw to the graph.
Results expand_node(const Node& node);

/// Whether what is added to the graph now is part of an expansion.
bool is_expanding(const Graph& graph);

}  // namespace pullback
