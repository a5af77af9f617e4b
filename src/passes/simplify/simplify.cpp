#include "passes/simplify/simplify.hpp"

#include "core/fail.hpp"
#include "graph/frozen.hpp"
#include "passes/simplify/exact_literals.hpp"
#include "passes/simplify/rules.hpp"
#include "pullback/transform.hpp"

namespace pullback {
namespace {

Graph simplified(const Graph& graph, const Rules& rules, const CopyOptions& options = {}) {
  const std::optional<Graph> exact = with_exact_literals(graph, options);
  return rewrite(exact ? *exact : graph, rules, {options});
}

// Rules leave behind the nodes that they replaced.
Graph without_dead_code(const Graph& graph) {
  Graph live = empty_like(graph);
  GraphCopier(graph, live, {.share_storage = true}).copy_model({});
  return live;
}

// Frozen variables, and state that nothing updates, are folded like constants. What is left of them
// is what it was again.
Graph simplify_with_parameters_folded(const Graph& graph) {
  std::vector<Var> steady = graph.variables();
  std::erase_if(steady, [&](Var each) {
    return !is_frozen(each) && (each.kind() != VarKind::state || graph.update(each).exists());
  });
  const Graph fixed = graph.clone();
  for (const Var each : steady) make_constant(fixed[each.name()]);
  Rules rules = simplifying_rules();
  rules.insert(rules.begin(), {"fold-parameters", any_op, fold_parameters});
  Graph folded = simplified(fixed, rules);
  for (const Var each : steady) {
    const Var kept = folded.find(each.name());
    if (!kept.exists() || kept.kind() != VarKind::constant) continue;
    Access::data(kept).kind = each.kind();
    Access::data(kept).thawed = Access::data(each).thawed;
  }
  return folded;
}

}  // namespace

Graph simplify_before_differentiation(const std::vector<Var>& outputs) {
  const Graph& graph = outputs.front().graph();
  const Override wanted(Access::data(graph).outputs, outputs);
  return without_dead_code(simplified(graph, simplifying_rules(), {.share_storage = true}));
}

Graph simplify(const Graph& graph, const SimplifyOptions& options) try {
  if (graph.outputs().empty()) {
    throw Error(
        "simplify keeps what the graph's outputs need, but it has none. Call set_outputs first.");
  }
  return without_dead_code(options.fold_parameters ? simplify_with_parameters_folded(graph)
                                                   : simplified(graph, simplifying_rules()));
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
