// One step of reverse mode: a node's rule, with what keeps its results right.
#pragma once

#include <functional>
#include <vector>

#include "pullback/op_def.hpp"

namespace pullback {

/// The gradients from the op's `vjp`, or else its `jvp`, or else its expansion.
Gradients plain_gradients(const Backward& op);

/// The same, with the masks of the cotangents passed on, and with a user's rule made safe to
/// differentiate by its cotangents.
Gradients node_gradients(const Node& node, const std::vector<Var>& cotangents,
                         const std::vector<bool>& needs);

/// A node's results as its expansion gives them, and the new nodes by which derivatives reach them.
struct Expansion {
  Results results;
  std::vector<Node> nodes;
};
Expansion differentiable_expansion(const Node& node);

/// What `build` adds, and any error, is known as part of the node's derivative.
void as_derivative_of(const Node& node, const std::function<void()>& build);

}  // namespace pullback
