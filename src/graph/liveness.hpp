// What is needed to compute some variables.
#pragma once

#include "pullback/graph.hpp"

#include <functional>
#include <span>

namespace pullback {

/// The variables that `roots` need, the roots included, in their order. A node's results are needed
/// together. The search stops at variables for which `is_given` holds, and visits only what it
/// finds.
std::vector<Var> needed_variables(const Graph& graph, std::span<const Var> roots,
                                  const std::function<bool(Var)>& is_given = nullptr);

/// The same, as a flag for each id of the graph.
std::vector<bool> live_variables(const Graph& graph, std::span<const Var> roots,
                                 const std::function<bool(Var)>& is_given = nullptr);

/// The state variables whose declared updates a run of `roots` stores: those that it reads, and
/// those that their updates read. What is given is not read.
std::vector<Var> updated_state(const Graph& graph, std::span<const Var> roots,
                               const std::function<bool(Var)>& is_given = nullptr);

/// The declared updates that a copy of `roots` keeps: those of such state, frozen or not.
std::vector<Var> kept_updates(const Graph& graph, std::span<const Var> roots,
                              const std::function<bool(Var)>& is_given = nullptr);

/// The nodes behind `roots`, in order, through the variables that `follows` accepts. It does not
/// look behind variables with ids below `floor`, so it costs only the part of the graph that
/// matters.
std::vector<Node> ancestors(std::span<const Var> roots, std::uint32_t floor,
                            bool (*follows)(Var) = nullptr);

/// By id, how often each variable is a root or the input of a node that the roots need.
std::vector<int> count_uses(const Graph& graph, std::span<const Var> roots);

}  // namespace pullback
