#include "autodiff/users_rules.hpp"

#include <algorithm>
#include <unordered_set>

#include "autodiff/differentiable.hpp"
#include "autodiff/forward.hpp"
#include "autodiff/linearity.hpp"
#include "graph/liveness.hpp"
#include "graph/op_names.hpp"
#include "graph/registry.hpp"
#include "graph/transaction.hpp"
#include "ops/control/shared/control.hpp"

namespace pullback {
namespace {

// A user's expansion may hold one too, and so may a body.
bool may_hold_users_gradient(const Node& node) {
  const OpDef& op = node.op();
  if (node.is(op::custom_gradient) || node.is(op::linear_map)) return true;
  if (is_users(op)) return !op.jvp && op.no_gradient.empty();
  return std::ranges::any_of(Access::data(node).attrs, [](const Attr& attr) {
    const auto* body = std::get_if<Subgraph>(&attr.value());
    return body != nullptr && std::ranges::any_of((*body)->nodes(), may_hold_users_gradient);
  });
}

}  // namespace

bool has_users_vjp(const OpDef& op) {
  return op.name == op::custom_gradient || (op.vjp && is_users(op));
}

bool has_users_jvp(const OpDef& op) {
  return op.name == op::custom_jvp || (op.jvp && is_users(op));
}

// The other mode and higher orders differentiate a rule by its directions. That gives its transpose
// only if it is linear by construction: one that iterates to a tolerance does nothing at zero.
Vars apply_users_rule(const std::function<Vars(const Vars&)>& rule, const Vars& directions,
                      const std::vector<bool>& needs, RuleUse use) {
  Vars given = directions;
  std::erase(given, Var());
  const auto on_given = [&](const Vars& stand_ins) {
    Vars all = directions;
    auto next = stand_ins.begin();
    for (Var& each : all) each = each.exists() ? *next++ : each;
    Vars results = rule(all);
    results.resize(needs.size());
    for (std::size_t i = 0; i < needs.size(); ++i) results[i] = needs[i] ? results[i] : Var();
    return results;
  };
  {
    Transaction trial(given.front().graph());
    const Vars copies = ops::independent(given);
    Vars results = on_given(copies);
    const Linearity found = linearity(results, copies);
    // A rule that clips has derivatives as it is written, but no transpose.
    if (found == Linearity::linear || (found == Linearity::curved && use == RuleUse::as_written)) {
      trial.commit();
      return results;
    }
  }
  return ops::linear_map(given, on_given);
}

bool crosses_users_gradient(std::span<const Var> ys, std::span<const Var> xs) {
  std::unordered_set<Var> active(xs.begin(), xs.end());
  for (const Node& node : ancestors(ys, first_id(xs), passes_gradient)) {
    if (std::ranges::none_of(node.inputs(), [&](Var input) { return active.contains(input); }))
      continue;
    if (may_hold_users_gradient(node)) return true;
    active.insert(node.outputs().begin(), node.outputs().end());
  }
  return false;
}

}  // namespace pullback
