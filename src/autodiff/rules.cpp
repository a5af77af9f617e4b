#include "autodiff/rules.hpp"

#include <algorithm>
#include <utility>

#include "autodiff/differentiable.hpp"
#include "autodiff/masks.hpp"
#include "autodiff/transposition.hpp"
#include "autodiff/users_rules.hpp"
#include "graph/expansion.hpp"
#include "graph/format.hpp"
#include "graph/liveness.hpp"
#include "graph/origin.hpp"
#include "ops/kit/halves.hpp"
#include "pullback/ops/control.hpp"

namespace pullback {
namespace {

Gradients guarded_gradients(const Node& node, const Vars& cotangents,
                            const std::vector<bool>& needs) {
  const auto rule = [&](const Vars& given) {
    return plain_gradients(Access::backward(node, given, needs));
  };
  return has_users_vjp(node.op()) ? apply_users_rule(rule, cotangents, needs, RuleUse::as_written)
                                  : rule(cotangents);
}

// Nothing if the rule has summed over elements, and so over some that do not count.
std::optional<Gradients> through_elementwise(const Node& node, const Masked& cotangent,
                                             const std::vector<bool>& needs) {
  Gradients gradients = guarded_gradients(node, {cotangent.value}, needs);
  for (Var& gradient : gradients) {
    if (!gradient.exists()) continue;
    if (gradient.shape() != node.output().shape()) return {};
    gradient = cotangent.applied_to(gradient);
  }
  return gradients;
}

Gradients through_routing(const Node& node, const Vars& cotangents,
                          const std::vector<bool>& needs) {
  Gradients gradients = guarded_gradients(node, cotangents, needs);
  std::vector<bool> wanted = needs;
  for (std::size_t i = 0; i < needs.size(); ++i) {
    wanted[i] = needs[i] && i < gradients.size() && gradients[i].exists() &&
                passes_masks(node.input(i)) && !as_masked(gradients[i]);
  }
  if (std::ranges::count(wanted, true) == 0) return gradients;
  Vars indicators;
  for (const Var cotangent : cotangents) {
    const std::optional<Masked> masked = as_masked(cotangent);
    if (cotangent.exists() && !masked) return gradients;
    indicators.push_back(masked ? indicator(*masked) : Var());
  }
  const Gradients reach = guarded_gradients(node, indicators, wanted);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) gradients[i] = within_reach(gradients[i], reach[i]);
  }
  return gradients;
}

}  // namespace

Gradients plain_gradients(const Backward& op) {
  if (op.op().vjp) return op.op().vjp(op);
  return op.op().jvp ? transpose_jvp(op) : op.differentiate_expansion();
}

Gradients node_gradients(const Node& node, const Vars& cotangents, const std::vector<bool>& needs) {
  // An expansion's own nodes pass the masks on.
  const Traits traits = has_own_rule(node.op()) ? node.op().traits : Traits();
  if (traits.routing || traits.view) return through_routing(node, cotangents, needs);
  if (const auto masked =
          traits.elementwise && cotangents.size() == 1 ? as_masked(cotangents[0]) : std::nullopt) {
    if (auto gradients = through_elementwise(node, *masked, needs)) return *std::move(gradients);
  }
  return guarded_gradients(node, cotangents, needs);
}

Expansion differentiable_expansion(const Node& node) {
  const auto first_new = static_cast<std::uint32_t>(Access::data(node.graph()).variables.size());
  // An expansion's counts, epsilons and partial results need not fit in a half.
  Results results = ops::needs_widening(node) ? ops::widen_halves(node) : expand_node(node);
  results.resize(node.outputs().size());
  return {results, ancestors(results, first_new, passes_gradient)};
}

void as_derivative_of(const Node& node, const std::function<void()>& build) {
  Origin& origin = Access::data(node.graph()).building.origin;
  if (origin) return build();
  const Override derivative(origin, derivative_of(origin_of(node)));
  with_context([&] { return origin_text(origin) + ": " + node.op().name; }, build);
}

}  // namespace pullback
