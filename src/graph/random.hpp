// What makes random nodes differ from run to run, the key, and from each other, their streams.
#pragma once

#include "graph/data.hpp"

namespace pullback {

inline constexpr std::string_view random_key_name = "random/key";

/// The graph's state uint64[2], which holds the seed and the step. It is made on first use, and
/// each run that reads it advances the step.
Var random_key(Graph& graph);

/// In the trace of a loop: adds a stand-in for the key of a trip, which new draws get until the
/// trace ends. A gradient that repeats a draw from outside the loop goes on reading that draw's
/// key.
Var add_trip_key(Graph& graph);

/// The key for a new draw: that of the innermost loop that is being traced, or else the graph's.
Var key_for_new_draws(Graph& graph);

/// Fills in the absent key and stream of a node whose op has the trait `random`.
void complete_random_node(Graph& graph, detail::NodeData& node);

/// Keeps later nodes from being given a stream that a node with these resolved attributes uses.
void reserve_streams(GraphData& graph, const OpDef& op, std::span<const Attr> attrs);

}  // namespace pullback
