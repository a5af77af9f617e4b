#include "passes/rewrite.hpp"

#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "ops/support/op.hpp"

namespace pullback {
namespace {

// A wrong rule or expansion would otherwise corrupt memory when the plan runs.
void verify_replacement(const Node& node, const Results& results) {
  if (results.size() < node.outputs().size()) {
    fail("its {} results were rewritten to {}.", node.outputs().size(), results.size());
  }
  for (std::size_t i = 0; i < node.outputs().size(); ++i) {
    const Var declared = node.output(i);
    if (results[i].dtype() != declared.dtype() ||
        ops::differ(results[i].shape(), declared.shape())) {
      fail("result {} is inferred as {}, but was rewritten to {}.", i, declared, results[i]);
    }
  }
}

}  // namespace

Graph rewrite(const Graph& source, const std::vector<Rule>& rules, CopyOptions options,
              std::span<const Var> also, detail::Purpose purpose) {
  std::vector<Var> roots = source.outputs();
  roots.insert(roots.end(), also.begin(), also.end());
  for (const Var state : updated_state(source, roots)) roots.push_back(source.update(state));
  const std::vector<int> source_uses = count_uses(source, roots);
  // A copy has the uses of all that it stands for.
  std::vector<int> target_uses;
  const auto uses = [&](Var variable) -> int& {
    if (Access::id(variable) >= target_uses.size()) target_uses.resize(Access::id(variable) + 1);
    return target_uses[Access::id(variable)];
  };
  options.on_copy = [&](Var from, Var to) {
    uses(to) += source_uses[Access::id(from)];
    // The readers of a permute that a rule has added read its input once it has cancelled.
    if (to.producer().is("permute") && !from.producer().is("permute"))
      uses(to.producer().input()) += source_uses[Access::id(from)];
  };

  Graph target = empty_like(source);
  Access::data(target).purpose = purpose;
  bool is_in_rule = false;
  const Override interceptor(Access::data(target).interceptor, [&](const Node& node) {
    const bool is_from_source = !is_in_rule;
    const Override in_rule(is_in_rule, true);
    std::vector<bool> only_use;
    for (const Var input : node.inputs()) only_use.push_back(!input || uses(input) <= 1);
    const Rewrite context = Access::rewrite(node, std::move(only_use));
    return with_context([&] { return node.op().name; },
                        [&] {
                          for (const Rule& rule : rules) {
                            Results results = rule(context);
                            if (results.empty()) continue;
                            verify_replacement(node, results);
                            // A node that gives way to its own input no longer uses it.
                            if (is_from_source && results[0] == node.input()) --uses(results[0]);
                            return results;
                          }
                          return Results();
                        });
  });
  GraphCopier(source, target, std::move(options)).copy_model(also);
  return target;
}

std::vector<Rule> simplifying_rules() {
  const auto own_rule = [](const Rewrite& node) {
    return node.op().simplify ? node.op().simplify(node) : Results();
  };
  return {fold_constants, own_rule, merge_common_subexpressions()};
}

}  // namespace pullback
