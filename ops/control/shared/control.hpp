// What the ops with bodies share.
#pragma once

#include "graph/body.hpp"
#include "graph/mode.hpp"
#include "pullback/ops/control.hpp"

namespace pullback::ops {

using ScanStep = std::function<ScanResult(const Vars& carry, const Vars& slices)>;

/// `scan` for the engine's own use. Its steps all see the same random key, so that a gradient sees
/// the draws of the forward pass.
ScanResult replaying_scan(Graph& graph, const Vars& carry, const Vars& sequences,
                          const ScanStep& step, const ScanOptions& options);

/// `apply(xs)`, as one node that is differentiated by the xs as the linear map that it claims to
/// be. Where `apply` gives none, so does this.
Vars linear_map(const Vars& xs, const std::function<Vars(const Vars&)>& apply);

/// Makes each trip of a loop draw anew. It is made in the loop's trace, before the body is built.
class TripKeys {
 public:
  explicit TripKeys(Graph& graph);

  /// If the traced `results` draw, appends the key to the loop's `arguments`, and that of the
  /// next trip to `next`.
  void carry(const Tracer& tracer, const Vars& results, Vars& arguments, Vars& next);

  /// Once the trace is closed: what to append to the loop's first state.
  Vars first() const;

 private:
  Graph& graph_;
  Var key_;
  bool is_carried_ = false;
};

Vars joined(std::initializer_list<std::span<const Var>> lists);

/// The first `carries` variables as the carry, and the rest as the outputs.
ScanResult split_results(const Vars& all, std::size_t carries);

/// Stand-ins with the types of these variables.
Vars arguments_like(Tracer& tracer, std::span<const Var> variables);

Types types_of(std::span<const Var> variables);

/// An integer attribute that counts some of the `available` inputs.
std::size_t inputs_counted_by(const Node& op, std::string_view name, std::size_t available);

/// Throws unless the first results of a body have the types of the loop's state.
void require_same_state(const Types& results, std::span<const Var> state);

/// During inference: fits the attribute `condition` to these arguments, and checks it and
/// `max_iterations`.
void fit_condition(const Inference& op, const Types& arguments);

std::optional<Dim> max_iterations_of(const Node& op);

/// The gradients, with zeros for those that are absent.
Vars or_zeros(Gradients gradients, std::span<const Var> variables);

/// The positions of the inputs from `begin` up to `end` whose gradients are wanted.
std::vector<std::size_t> needed_inputs(const Backward& op, std::size_t begin, std::size_t end);

/// The items at these positions.
Vars pick(std::span<const Var> items, const std::vector<std::size_t>& positions);

/// The cotangent of each result.
Vars cotangents_of(const Backward& op);

/// New variables for the values, so that a derivative for one is partial even if it feeds another.
Vars independent(std::span<const Var> values);

/// In place of the kernel of a branch or a loop, which a plan turns into a register program.
Kernel planned_with_bodies(Binding& op);

/// A body for samples, built by `build` from float64 inputs of these shapes.
Subgraph sample_body(const std::vector<Ints>& shapes,
                     const std::function<Vars(const Vars&)>& build);

}  // namespace pullback::ops
