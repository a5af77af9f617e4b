// One sweep over the nodes of one example, first to last, which builds the nodes of all examples
// beside them. It runs within a trace, whose end drops those of the one.
#pragma once

#include <unordered_map>

#include "autodiff/batching/mapped.hpp"
#include "pullback/op_def.hpp"

namespace pullback {
namespace detail {

class Batcher {
 public:
  Batcher(Graph& graph, Dim count) : graph_(graph), count_(std::move(count)) {}

  const Dim& count() const { return count_; }

  /// Says what a variable of one example is for all.
  void give(Var example, const batching::Mapped& all) { known_[example] = all; }
  /// That, once it has been given or mapped; otherwise the variable itself.
  batching::Mapped of(Var example) const;

  /// Maps variables of one example. Those with ids below `floor` are given, mapped or shared.
  batching::Values map(std::span<const Var> roots, std::uint32_t floor);
  /// The same for what has been built for the node that is being mapped.
  batching::Values map_parts(std::span<const Var> roots) { return map(roots, first_part_); }

 private:
  void visit(const Node& node);
  Node rebuilt(const Node& node);
  batching::Values for_all_examples(const Node& node, const batching::Values& inputs);
  batching::Values by_expansion(const Node& node);
  [[noreturn]] void refuse_shape();
  void record(const Node& node, const batching::Values& results);

  Graph& graph_;
  Dim count_;
  std::unordered_map<Var, batching::Mapped> known_;
  /// What the fresh symbols of the example's nodes have become.
  Bindings symbols_;
  std::uint32_t first_part_ = 0;
  bool has_refused_shape_ = false;
};

}  // namespace detail

namespace batching {

using detail::Batcher;

/// The id that the graph's next variable will have.
std::uint32_t next_id(const Graph& graph);

/// Within a trace: builds a body on arguments of which some are mapped, and returns its results.
Values map_body(Graph& graph, const Graph& body, std::span<const Mapped> arguments,
                const Dim& count);

}  // namespace batching
}  // namespace pullback
