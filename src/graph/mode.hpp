// Giving nodes their form for training or for inference, inside bodies too.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback {

/// Whether the graph, or a body in it, has a node that differentiation made.
bool holds_gradient(const Graph& graph);

/// What the op's rule makes of the node in that mode; nothing if it stays as it is. A node that was
/// differentiated may only change if no gradient is left beside it, in the graph that it comes
/// from.
Results form_in_mode(const Node& node, Mode mode, bool beside_gradient);

/// Builds a copy of the body in that attribute on these arguments, and returns its results.
using BodyCall = std::function<Results(std::string_view attr, std::span<const Var> arguments)>;

/// The `in_mode` rule of an op with bodies: `trace` builds the op again from calls of them. Their
/// nodes then see the graph's state and random key, which a closed body does not.
Results retrace_in_mode(const Node& op, Mode mode,
                        const std::function<Results(const BodyCall&)>& trace);

}  // namespace pullback
