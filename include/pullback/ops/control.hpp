// Branches and loops. Each function is called once, to build a body; it may use any variable of the
// graph. Parameters, state and named constants that it makes stay in the graph; look them up by
// name. Its other variables are gone when the op is built.
#pragma once

#include <functional>

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// The operands or the results of a body.
using Vars = std::vector<Var>;

/// The results of `then_branch` if the bool `predicate`, which has one element, holds, else those
/// of `else_branch`. Only that branch runs. The two must agree in dtypes and shapes.
Vars cond(Var predicate, const std::function<Vars()>& then_branch,
          const std::function<Vars()>& else_branch);

/// Options of `while_loop`.
struct WhileLoopOptions {
  /// Ends the loop after this many trips even if its condition holds, for loops that are meant to
  /// stop there. No derivative needs it.
  std::optional<Dim> max_iterations = {};
  /// Fails the run if the condition still holds after this many trips. It guards a loop that must
  /// converge.
  std::optional<Dim> fail_after = {};
};

/// Replaces `state` by `body(state)` for as long as `condition(state)` holds, and returns the last
/// state. Each variable of the state keeps its dtype and shape. Derivatives follow the trips taken.
Vars while_loop(const Vars& state, const std::function<Var(const Vars&)>& condition,
                const std::function<Vars(const Vars&)>& body, const WhileLoopOptions& options = {});

/// Options of `scan`.
struct ScanOptions {
  /// The number of steps, which sequences also give as their first extent.
  std::optional<Dim> length = {};
  /// Walks from the last step to the first. Outputs stay in the order of the sequences.
  bool reverse = false;
};

/// What one step of a scan gives, and what the scan gives: the last carry, and each output stacked
/// along a new first axis.
struct ScanResult {
  Vars carry;
  Vars outputs;
};

/// Calls `step(carry, slices)` for each position along the first axis of the sequences.
ScanResult scan(const Vars& carry, const Vars& sequences,
                const std::function<ScanResult(const Vars& carry, const Vars& slices)>& step,
                const ScanOptions& options = {});

/// `forward(xs)`, with a gradient of your own: `backward(xs, ys, cotangents of ys)` gives one
/// gradient for each x, or none for zero.
Vars custom_gradient(
    const Vars& xs, const std::function<Vars(const Vars& xs)>& forward,
    const std::function<Vars(const Vars& xs, const Vars& ys, const Vars& cotangents)>& backward);

/// `forward(xs)`, with a derivative of your own: `rule(xs, ys, tangents of xs)` gives one tangent
/// for each y, or none for zero. It must be linear in the tangents. Reverse mode transposes it, and
/// higher orders differentiate it.
Vars custom_jvp(
    const Vars& xs, const std::function<Vars(const Vars& xs)>& forward,
    const std::function<Vars(const Vars& xs, const Vars& ys, const Vars& tangents)>& rule);

/// `f(xs)`, whose gradient stores only the xs, and computes again what lies between.
Vars recompute(const Vars& xs, const std::function<Vars(const Vars& xs)>& f);

/// x, but a run that computes this fails, and so stores nothing, if an element is NaN or infinite.
Var check_finite(Var x);

}  // namespace pullback
#pragma GCC visibility pop
