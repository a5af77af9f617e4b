// Whole-graph transformations. Where one returns a new graph, look its variables up by name.
#pragma once

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Options of `simplify`.
struct SimplifyOptions {
  /// Also computes what depends on parameters, frozen variables and fixed state alone, into new
  /// parameters. That folds a batch norm into the stored weights before it, but unties weights that
  /// were shared.
  bool fold_parameters = false;
};

/// A portable graph with the same inputs and outputs and less work: constants folded, common
/// subexpressions merged, permutes cancelled, batch norms folded and dead code removed. Frozen
/// variables stay, so that they can be unfrozen.
Graph simplify(const Graph& graph, const SimplifyOptions& options = {});

/// The model as it is trained: a batch norm whose statistics are state normalises by the batch and
/// updates them. It shares its parameters and state with `graph`, so training one trains both.
/// Frozen statistics are used as they are. Throws if the graph holds a gradient through an op that
/// would change; `subgraph` and `simplify` drop unused ones.
Graph for_training(const Graph& graph);

/// The model as it is evaluated: a batch norm whose statistics are state uses them, and leaves them
/// alone. It shares its parameters and state with `graph`.
Graph for_inference(const Graph& graph);

/// A copy that stores and computes every floating-point variable in `dtype`. Stored values that
/// are finite stay so.
Graph with_float_dtype(const Graph& graph, DType dtype);

/// Options of `quantize`.
struct QuantizeOptions {
  /// 8 has one scale for each output. 4 has one for each `block` of its inputs.
  std::int64_t bits = 8;
  std::int64_t block = 32;
  /// A shell pattern for the names of the weights.
  std::string pattern = "*";
};

/// A copy that stores the weights of its matrix products as integer codes, which keep the weight's
/// name, with "NAME_scales" beside them. It computes in floating point as before. Those weights are
/// constants, through which gradients pass. Adapters stay as they are.
Graph quantize(const Graph& graph, const QuantizeOptions& options = {});

/// A copy in which whatever read `from` reads `to`, as do the outputs. The shapes after it are
/// inferred again. `to` may be computed from `from`; if not, `from` is left out. An unnamed `to`
/// takes over the name of an output.
Graph replace_uses(const Graph& graph, Var from, Var to);

/// A copy of what lies between any variables, which become its inputs and outputs. An input's
/// extent whose symbols no feed would tell, such as `b*t`, becomes a symbol of its own. If it
/// leaves out an input that a frozen state's update needs, unfreezing that state throws.
Graph subgraph(const Graph& graph, const std::vector<Var>& inputs, const std::vector<Var>& outputs);

/// Copies `source` into `target`, with one argument for each of its inputs, and returns its
/// outputs. Its names go into the target's current scope, where those that you chose must be free.
/// Fixed extents of its inputs stay fixed, and its random ops draw by the target's seed.
std::vector<Var> splice(Graph& target, const Graph& source, const std::vector<Var>& arguments);

/// Freezes the parameters and floating-point state whose names match a shell pattern, such as
/// "layer1/*", and returns them. Throws if there are none.
std::vector<Var> freeze(Graph& graph, std::string_view pattern);

/// Options of `unfreeze`.
struct UnfreezeOptions {
  /// Takes the constants that match even where frozen variables do.
  bool constants_too = false;
};

/// Unfreezes the frozen variables whose names match, and returns them. If there are none, the named
/// floating-point constants that match become parameters. Throws if nothing matches.
std::vector<Var> unfreeze(Graph& graph, std::string_view pattern,
                          const UnfreezeOptions& options = {});

}  // namespace pullback
#pragma GCC visibility pop
