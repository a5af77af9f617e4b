#include "autodiff/rules.hpp"

#include <algorithm>
#include <utility>

#include "autodiff/linearity.hpp"
#include "autodiff/masks.hpp"
#include "graph/transaction.hpp"
#include "ops/control/shared/control.hpp"

namespace pullback {
namespace {

thread_local bool is_transposing = false;

bool has_users_rule(const OpDef& op) {
  return op.name == "custom_gradient" || (op.vjp && op.name.find('.') != std::string::npos);
}

// Forward mode and higher orders differentiate a rule by its cotangents. That gives its transpose
// only if it is linear by construction: one that iterates to a tolerance does nothing at zero.
Gradients users_gradients(const Node& node, const Vars& cotangents,
                          const std::vector<bool>& needs) {
  Vars given = cotangents;
  std::erase(given, Var());
  const auto rule = [&](const Vars& stand_ins) {
    Vars all = cotangents;
    auto next = stand_ins.begin();
    for (Var& each : all) each = each.exists() ? *next++ : each;
    Gradients gradients = plain_gradients(Access::backward(node, all, needs));
    gradients.resize(needs.size());
    for (std::size_t i = 0; i < needs.size(); ++i) gradients[i] = needs[i] ? gradients[i] : Var();
    return gradients;
  };
  {
    Transaction trial(node.graph());
    const Vars copies = ops::independent(given);
    Gradients gradients = rule(copies);
    const Linearity found = linearity(gradients, copies);
    // A rule that clips has derivatives as it is written, but no transpose.
    if (found == Linearity::linear || (found == Linearity::curved && !is_transposing)) {
      trial.commit();
      return gradients;
    }
  }
  return ops::linear_map(given, rule);
}

Gradients guarded_gradients(const Node& node, const Vars& cotangents,
                            const std::vector<bool>& needs) {
  return has_users_rule(node.op()) ? users_gradients(node, cotangents, needs)
                                   : plain_gradients(Access::backward(node, cotangents, needs));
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
  return op.op().vjp ? op.op().vjp(op) : op.differentiate_expansion();
}

Gradients node_gradients(const Node& node, const Vars& cotangents, const std::vector<bool>& needs) {
  // An expansion's own nodes pass the masks on.
  const Traits traits = node.op().vjp ? node.op().traits : Traits();
  if (traits.routing || traits.view) return through_routing(node, cotangents, needs);
  if (const auto masked =
          traits.elementwise && cotangents.size() == 1 ? as_masked(cotangents[0]) : std::nullopt) {
    if (auto gradients = through_elementwise(node, *masked, needs)) return *std::move(gradients);
  }
  return guarded_gradients(node, cotangents, needs);
}

Transposing::Transposing() : outer_(std::exchange(is_transposing, true)) {}

Transposing::~Transposing() { is_transposing = outer_; }

}  // namespace pullback
