// Lowering the bodies of a branch or a loop, and taking out of them what need not be done each
// time.
#pragma once

#include "graph/data.hpp"
#include "passes/rewrite.hpp"
#include "pullback/ops/control.hpp"

namespace pullback {

/// The part of a body that a plan needs.
struct BodyPart {
  const Graph* graph;
  /// The inputs that differ between its runs, and the others.
  Vars own = {}, shared = {};
  Vars results = {};
};

/// How often a body runs for each run of its op.
enum class Runs : std::uint8_t { at_least_once, any_number, at_most_once };

/// Each takes its own inputs and then the `shared` ones.
struct PlannedBodies {
  std::vector<Subgraph> bodies;
  Vars shared;
};

class BodyPlanner {
 public:
  /// What is hoisted goes into `outer`.
  BodyPlanner(Graph& outer, RuleLog log);

  /// `shared` holds the variables of the outer graph that the parts' shared inputs stand for.
  PlannedBodies plan(std::span<const BodyPart> parts, const Vars& shared, Runs runs);

 private:
  struct Hoisted;
  Hoisted lower_and_hoist(const BodyPart& part, const Vars& shared, Runs runs);

  Graph& outer_;
  RuleLog log_;
  /// A loop and its gradient hoist the same values.
  detail::Interceptor merging_;
};

Var add_body_input(Graph& body, const Type& type);

/// A body that computes `results` from `arguments`, which are any variables of the graph. It has
/// copies of the constants that it needs.
Graph cut_body(const Graph& graph, std::span<const Var> arguments, std::span<const Var> results);

/// For building a graph in which equal nodes are one.
detail::Interceptor merging_equal_nodes();

}  // namespace pullback
