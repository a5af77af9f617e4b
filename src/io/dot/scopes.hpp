// The scope in which each node is drawn. Names give it where they can, and structure elsewhere.
#pragma once

#include <string>
#include <vector>

#include "pullback/graph.hpp"

namespace pullback::dot {

/// Scopes from the outermost in.
using Path = std::vector<std::string>;

struct ScopedName {
  Path scope;
  std::string leaf;
};

/// "a/b/w" is w in a, b. Without a slash, a name is read as PyTorch's: "a.0.w" is w in a, a.0.
ScopedName split_stored_name(const std::string& name);

/// Whether a program rather than a person chose the last part of this variable's name.
bool has_generated_name(Var variable);

/// How many times differentiation has been applied to make the node.
int derivative_order(const Node& node);

/// One per node, in order. A gradient node lies in a mirror of its forward node's scope. The leaf
/// is empty if it would tell nothing.
std::vector<ScopedName> place_nodes(const Graph& graph);

}  // namespace pullback::dot
