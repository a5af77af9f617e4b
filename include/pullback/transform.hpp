// Whole-graph transformations. Each returns a new graph; look its variables up by name.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

struct SimplifyOptions {
  /// Also computes what depends on parameters and fixed state alone, into new parameters. That
  /// folds a batch norm into the stored weights before it, but unties weights that were shared.
  bool fold_parameters = false;
};

/// A portable graph with the same inputs and outputs and less work: constants folded, common
/// subexpressions merged, permutes cancelled, batch norms folded and dead code removed.
Graph simplify(const Graph& graph, const SimplifyOptions& options = {});

/// The model as it is trained: a batch norm whose statistics are state normalises by the batch and
/// updates them. It shares its parameters and state with `graph`, so training one trains both.
Graph for_training(const Graph& graph);

/// The model as it is evaluated: a batch norm whose statistics are state uses them, and leaves them
/// alone. It shares its parameters and state with `graph`.
Graph for_inference(const Graph& graph);

/// A copy that stores and computes every floating-point variable in `dtype`.
Graph with_float_dtype(const Graph& graph, DType dtype);

}  // namespace pullback
