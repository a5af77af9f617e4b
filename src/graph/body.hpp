// Bodies: graphs inside attributes. A body is closed: whatever it takes from outside is an input.
#pragma once

#include "graph/transaction.hpp"

namespace pullback {

/// What becomes one body.
struct Routine {
  std::vector<Var> arguments, results;
};

/// Bodies that each take their arguments, followed by the same `captures`.
struct Closure {
  std::vector<Subgraph> bodies;
  std::vector<Var> captures;
};

/// Makes bodies out of ordinary building code. That code runs on the graph itself, so it can use
/// any variable; `close` then moves what it built into the bodies.
class Tracer {
 public:
  explicit Tracer(Graph& graph);

  /// A stand-in for one of the bodies' arguments.
  Var argument(DType dtype, const Shape& shape);

  /// Whether `results` read the variable, other than through what was there before the trace.
  bool reads(std::span<const Var> results, Var variable) const;

  /// Ends the trace with one body per routine. Parameters and state that were made during it
  /// stay in the graph, under new handles.
  Closure close(const std::vector<Routine>& routines);

 private:
  Graph& graph_;
  std::optional<Transaction> transaction_;
  std::optional<Override<detail::Interceptor>> plain_;
  std::optional<Override<int>> depth_;
};

/// Builds a copy of the body's nodes on these arguments, and returns its results.
Results inline_body(Graph& graph, const Graph& body, std::span<const Var> arguments);

/// During inference: checks that the body in an attribute takes arguments of these types, stores it
/// with exactly their shapes, and returns the types of its results.
Types fit_body(const Inference& op, std::string_view attr, const Types& arguments);

}  // namespace pullback
