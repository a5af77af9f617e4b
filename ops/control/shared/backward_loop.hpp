// Building a `while_loop_backward`.
#pragma once

#include "ops/control/shared/control.hpp"

namespace pullback::ops {

/// A while loop whose trips leave residuals, and the way back over those trips.
struct BackwardLoop {
  Vars state;
  std::function<Var(const Vars& state)> condition;
  /// Gives the next state, and the residuals as its outputs.
  std::function<ScanResult(const Vars& state)> body;
  Vars carry;
  std::function<Vars(const Vars& carry, const Vars& residuals)> backward;
  std::optional<Dim> max_iterations;
  /// Whether `backward` is linear in the carry by construction.
  bool is_linear;
};

/// The carry once it has gone back through all trips. Every trip sees the same random key.
Vars while_loop_backward(const BackwardLoop& loop);

/// The inputs of such a node, and calls of its bodies.
struct BackwardLoopParts {
  explicit BackwardLoopParts(const Node& op);
  /// The same loop on other inputs.
  BackwardLoopParts(const Node& op, std::span<const Var> inputs);

  /// Builds the node's bodies anew through `call`, or else as they are.
  BackwardLoop loop(BodyCall call = nullptr) const;

  Node node;
  Vars state, carry, shared;
};

}  // namespace pullback::ops
