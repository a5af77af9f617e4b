#include "passes/rewrite.hpp"

#include <algorithm>
#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "ops/kit/op.hpp"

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

// How many readers each variable of the target will have, once all of the source is copied.
class UseCounts {
 public:
  explicit UseCounts(std::vector<int> source_uses)
      : source_uses_(std::move(source_uses)), copies_(source_uses_.size()) {}

  void record_copy(Var from, Var to) {
    copies_[Access::id(from)] = to;
    int uses = of(to) + source_uses_[Access::id(from)];
    // A node that gives way to its own input no longer reads it.
    if (const Node node = from.producer(); node && from == node.output()) {
      for (const Var input : node.inputs())
        uses -= input.exists() && copies_[Access::id(input)] == to ? 1 : 0;
    }
    of(to) = uses;
    // Each reader's rule may reach past the node, so its inputs are as shared as its result.
    if (const Node node = to.producer()) {
      for (const Var input : node.inputs()) {
        if (input.exists()) of(input) = std::max(of(input), uses);
      }
    }
  }

  std::vector<bool> only_uses(const Node& node) {
    std::vector<bool> only;
    for (const Var input : node.inputs()) only.push_back(!input.exists() || of(input) <= 1);
    return only;
  }

 private:
  int& of(Var copy) {
    if (Access::id(copy) >= uses_.size()) uses_.resize(Access::id(copy) + 1);
    return uses_[Access::id(copy)];
  }

  std::vector<int> source_uses_;
  std::vector<Var> copies_;
  std::vector<int> uses_;
};

Results apply_first_rule(const std::vector<Rule>& rules, const Rewrite& node) {
  for (const Rule& rule : rules) {
    Results results = rule(node);
    if (results.empty()) continue;
    verify_replacement(node, results);
    return results;
  }
  return {};
}

}  // namespace

Graph rewrite(const Graph& source, const std::vector<Rule>& rules, CopyOptions options,
              std::span<const Var> also, detail::Purpose purpose) {
  std::vector<Var> roots = source.outputs();
  roots.insert(roots.end(), also.begin(), also.end());
  for (const Var update : kept_updates(source, roots)) roots.push_back(update);
  UseCounts uses(count_uses(source, roots));
  options.on_copy = [&](Var from, Var to) { uses.record_copy(from, to); };

  Graph target = empty_like(source);
  Access::data(target).purpose = purpose;
  const Override interceptor(Access::data(target).interceptor, [&](const Node& node) {
    return with_context(
        [&] { return node.op().name; },
        [&] { return apply_first_rule(rules, Access::rewrite(node, uses.only_uses(node))); });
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
