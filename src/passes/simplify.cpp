#include "passes/simplify.hpp"

#include <algorithm>
#include <unordered_set>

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

// Folds with the parameters frozen, then thaws every constant that came from one.
Graph simplify_with_parameters_folded(const Graph& graph) {
  Graph frozen = graph.clone();
  for (const Var variable : frozen.variables()) {
    if (variable.kind() == VarKind::parameter ||
        (variable.kind() == VarKind::state && !frozen.update(variable))) {
      frozen.freeze(variable);
    }
  }
  std::unordered_set<Var> trained;
  const auto is_trained = [&](Var variable) {
    if (!variable) return false;
    const Var original = graph.find(variable.name());
    return trained.contains(variable) || (original && original.kind() == VarKind::parameter);
  };
  std::vector<Rule> rules = simplifying_rules();
  rules.front() = [&](const Rewrite& node) {
    Results constants = fold_constants(node);
    if (std::ranges::none_of(node.inputs(), is_trained)) return constants;
    for (Var& constant : constants) {
      if (node.op().no_gradient.empty()) {
        trained.insert(constant);
      } else if (constant.kind() == VarKind::constant && is_trained(constant)) {
        // What passes no gradient must not become the parameter that it was computed from.
        constant = node.graph().constant(constant.value());
      }
    }
    return constants;
  };
  // Two parameters are not one because their values are equal.
  rules.back() = [&, merge = rules.back()](const Rewrite& node) {
    return std::ranges::any_of(node.inputs(), is_trained) ? Results() : merge(node);
  };
  Graph folded = rewrite(frozen, rules);
  for (const Var constant : folded.variables(VarKind::constant)) {
    const Var original = graph.find(constant.name());
    const bool was_state = original && original.kind() == VarKind::state;
    if (!was_state && !(is_trained(constant) && is_floating(constant.dtype()))) continue;
    folded.unfreeze(constant);
    if (original) continue;
    // It has a literal's name, which patterns pass over.
    std::string name = "folded_" + std::to_string(Access::id(constant));
    while (folded.find(name)) name += '_';
    constant.named(name);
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
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

}  // namespace pullback
