// A function, built for one example so that it can be mapped over many.
#pragma once

#include "autodiff/batching/mapped.hpp"
#include "graph/body.hpp"

namespace pullback::batching {

class ExampleTrace {
 public:
  /// Throws unless the xs have first axes of one extent.
  explicit ExampleTrace(const Vars& xs);

  Graph& graph() const { return graph_; }
  const Dim& count() const { return count_; }
  /// The id of the first variable of the trace.
  std::uint32_t floor() const { return floor_; }

  /// The xs, and a stand-in for one example of each.
  const Vars& stacks() const { return stacks_; }
  const Vars& examples() const { return examples_; }
  /// Adds one more of both.
  void add(Var stack, Var example);

  /// Whether results of the example read a variable of the trace.
  bool reads(const Vars& results, Var variable) const { return tracer_.reads(results, variable); }

  /// Those results for `count` examples, which are given like `stacks`.
  Vars map(const Vars& results, const Vars& given, const Dim& count) const;

  /// Ends the trace, and gives the graph what these mapped results need.
  Vars finish(const Vars& results);

 private:
  Graph& graph_;
  Dim count_;
  std::uint32_t floor_;
  Transaction transaction_;
  Tracer tracer_;
  Vars stacks_, examples_;
};

}  // namespace pullback::batching
