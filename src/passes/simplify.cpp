#include "passes/simplify.hpp"

#include "core/fail.hpp"
#include "passes/rewrite.hpp"
#include "pullback/transform.hpp"

namespace pullback {
namespace {

// Rules leave behind the nodes that they replaced.
Graph without_dead_code(const Graph& graph) {
  Graph live = empty_like(graph);
  GraphCopier(graph, live, {.share_storage = true}).copy_model({});
  return live;
}

// State that nothing updates is folded like a constant, and what is left of it is state again.
Graph simplify_with_parameters_folded(const Graph& graph) {
  Graph frozen = graph.clone();
  for (const Var state : frozen.variables(VarKind::state)) {
    if (!frozen.update(state).exists()) frozen.freeze(state);
  }
  std::vector<Rule> rules = simplifying_rules();
  rules.insert(rules.begin(), fold_parameters);
  Graph folded = rewrite(frozen, rules);
  for (const Var state : graph.variables(VarKind::state)) {
    if (const Var kept = folded.find(state.name()); kept.exists()) folded.unfreeze(kept);
  }
  return folded;
}

}  // namespace

Graph simplify_before_differentiation(const std::vector<Var>& outputs) {
  const Graph& graph = outputs.front().graph();
  const Override wanted(Access::data(graph).outputs, outputs);
  return without_dead_code(rewrite(graph, simplifying_rules(), {.share_storage = true}));
}

Graph simplify(const Graph& graph, const SimplifyOptions& options) try {
  if (graph.outputs().empty()) {
    throw Error(
        "simplify keeps what the graph's outputs need, but it has none. Call set_outputs first.");
  }
  return without_dead_code(options.fold_parameters ? simplify_with_parameters_folded(graph)
                                                   : rewrite(graph, simplifying_rules()));
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
