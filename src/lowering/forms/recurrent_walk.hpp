// The steps of one direction of a recurrent layer, and of its gradient, as one call each.
#pragma once

#include "kernels/recurrent/cells.hpp"
#include "pullback/graph.hpp"

namespace pullback::ops::lowered {

struct WalkOptions {
  kernels::CellKind cell;
  bool batch_first, reverse;
  /// May be none.
  Var lengths;
};

/// The first three are for the gradient. What a cell lacks is empty.
struct Walked {
  Var gates, previous, memo, output, hidden, memory;
};

/// Walks over W x + b with the hidden weight. The bias and the states may be none.
Walked recurrent_walk(Var projected, Var weight, Var bias, Var hidden, Var memory,
                      const WalkOptions& options);

/// Consecutive steps of sequences that are zero at all others.
struct StepRange {
  Var steps;
  std::int64_t first = 0;
};

/// With respect to W x + b and R h + c at each step, and to the initial states.
struct WalkGradients {
  Var projected, recurrent, hidden, memory;
};

/// Each cotangent may be none.
WalkGradients recurrent_walk_backward(const Walked& walked, Var weight, const StepRange& d_output,
                                      Var d_hidden, Var d_memory, const WalkOptions& options);

}  // namespace pullback::ops::lowered
