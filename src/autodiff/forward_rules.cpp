// The tangents of one node. Most ops need no rule for them: their traits and their `vjp` tell.
#include <algorithm>
#include <optional>

#include "autodiff/differentiable.hpp"
#include "autodiff/forward.hpp"
#include "autodiff/masks.hpp"
#include "autodiff/users_rules.hpp"
#include "graph/build.hpp"
#include "graph/op_names.hpp"
#include "ops/control/shared/tangents.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/control.hpp"

namespace pullback {
namespace {

// A linear op is its own derivative.
Tangents of_linear(const Forward& op) {
  Vars inputs(op.inputs().begin(), op.inputs().end());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!carries_gradient(inputs[i]) || input_spec(op.op(), i).role == Role::setting) continue;
    inputs[i] = op.tangent(i).exists() ? op.tangent(i) : zeros_like(inputs[i]);
  }
  return ops::reapply(op, inputs);
}

Tangents by_product_rule(const Forward& op) {
  if (!op.tangent(0).exists() && !op.tangent(1).exists()) return op.transpose_vjp();
  if (!op.tangent(0).exists()) return ops::reapply(op, {op.input(0), op.tangent(1), op.tangent(2)});
  const Var first = ops::reapply(op, {op.tangent(0), op.input(1), op.tangent(2)})[0];
  if (!op.tangent(1).exists()) return {first};
  return {first + ops::reapply(op, {op.input(0), op.tangent(1)})[0]};
}

// Whether `term` is the tangent times or over several factors in turn.
bool is_scaled_repeatedly(Var term, Var tangent) {
  int factors = 0;
  for (; term != tangent; term = term.producer().input(), ++factors) {
    if (!is_one_of(term.producer(), {op::mul, op::div, op::neg})) return false;
  }
  return factors > 1;
}

// An element-wise op has a diagonal Jacobian for each input, which is its own transpose. None of
// that holds if its rule sums over elements, and then this gives nothing.
std::optional<Var> elementwise_term(const Forward& op, std::size_t input) {
  const Var y = op.output();
  std::vector<bool> needs(op.inputs().size());
  needs[input] = true;
  const auto rule = [&](Var direction) {
    const Gradients gradients = op.op().vjp(Access::backward(op, {direction}, needs));
    return input < gradients.size() ? gradients[input] : Var();
  };
  // Plain arithmetic broadcasts by itself.
  if (is_one_of(op, {op::add, op::sub, op::mul})) return rule(op.tangent(input));
  const Var tangent = fit_tangent(op.tangent(input), y);
  const Var term = rule(tangent);
  if (!term.exists()) return term;
  if (term.shape() != y.shape()) return std::nullopt;
  if (op.op().expand || !is_scaled_repeatedly(term, tangent)) return term;
  // One slope serves all the tangents of a Jacobian.
  return tangent * rule(op.graph().constant(Tensor::full(y.dtype(), {}, 1)));
}

Tangents of_elementwise(const Forward& op) {
  Var total;
  for (std::size_t i = 0; i < op.inputs().size(); ++i) {
    if (!op.tangent(i).exists()) continue;
    const std::optional<Var> term = elementwise_term(op, i);
    if (!term) return op.transpose_vjp();
    if (!term->exists()) continue;
    total = !total.exists()                     ? *term
            : is_one_of(op, {op::add, op::mul}) ? total + *term
            : op.is(op::sub)                    ? total - op.tangent(i)
                                                : add_cotangents(total, *term, true);
  }
  return {total};
}

Tangents by_rule(const Forward& op, bool keeps_masks) {
  const OpDef& definition = op.op();
  if (definition.jvp) return definition.jvp(op);
  if (op.is(op::cond)) return ops::cond_jvp(op);
  if (op.is(op::scan)) return ops::scan_jvp(op);
  if (op.is(op::while_loop)) return ops::while_loop_jvp(op);
  if (!definition.vjp) return expansion_tangents(op, keeps_masks);
  if (has_users_vjp(definition)) return op.transpose_vjp();
  const Traits& traits = definition.traits;
  if (traits.view || traits.routing) return of_linear(op);
  if (traits.bilinear) return by_product_rule(op);
  return traits.elementwise && op.outputs().size() == 1 ? of_elementwise(op) : op.transpose_vjp();
}

Tangents plain_tangents(const Node& node, const Vars& given, const std::vector<bool>& needs,
                        bool keeps_masks = false) {
  const auto rule = [&](const Vars& directions) {
    Tangents tangents = by_rule(Access::forward(node, directions, needs), keeps_masks);
    tangents.resize(needs.size());
    for (std::size_t i = 0; i < needs.size(); ++i)
      tangents[i] = needs[i] ? fit_tangent(tangents[i], node.output(i)) : Var();
    return tangents;
  };
  return has_users_jvp(node.op()) ? apply_users_rule(rule, given, needs, RuleUse::as_written)
                                  : rule(given);
}

// Each input's term stays under the mask of that input's tangent.
Var masked_elementwise(const Node& node, const Vars& given, bool keeps_masks) {
  Var total;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i].exists()) continue;
    const std::optional<Masked> masked = as_masked(given[i]);
    Vars alone(given.size());
    alone[i] = masked ? masked->value : given[i];
    Var term = plain_tangents(node, alone, {true})[0];
    if (!term.exists()) continue;
    if (masked) term = masked->applied_to(term);
    total = total.exists() ? add_cotangents(total, term, keeps_masks) : term;
  }
  return total;
}

Tangents masked_routing(const Node& node, const Vars& given, const std::vector<bool>& needs) {
  Vars indicators;
  for (const Var tangent : given) {
    const std::optional<Masked> masked = as_masked(tangent);
    indicators.push_back(masked             ? indicator(*masked)
                         : tangent.exists() ? ones_like(tangent)
                                            : Var());
  }
  Tangents tangents = plain_tangents(node, given, needs);
  const Tangents reach = plain_tangents(node, indicators, needs);
  for (std::size_t i = 0; i < tangents.size(); ++i) {
    if (tangents[i].exists()) tangents[i] = within_reach(tangents[i], reach[i]);
  }
  return tangents;
}

}  // namespace

bool needs_masks(const Node& node) {
  if (!has_own_rule(node.op())) return true;
  return node.op().traits.elementwise &&
         !is_one_of(node, {op::add, op::sub, op::neg, op::cast, op::where, op::maximum, op::minimum,
                           op::clip, op::relu});
}

Var fit_tangent(Var tangent, Var variable) {
  if (!tangent.exists() ||
      (tangent.dtype() == variable.dtype() && tangent.shape() == variable.shape()))
    return tangent;
  if (!is_floating(tangent.dtype()) || !ops::may_broadcast_to(tangent.shape(), variable.shape()))
    fail("the derivative for {} is {}.", variable, tangent);
  tangent = cast(tangent, variable.dtype());
  return tangent.shape() == variable.shape() ? tangent : broadcast_to(tangent, variable.shape());
}

Tangents node_tangents(const Node& node, const Vars& tangents, const std::vector<bool>& needs,
                       bool keeps_masks) {
  // An expansion's own nodes pass the masks on.
  const Traits traits = has_own_rule(node.op()) ? node.op().traits : Traits();
  const auto has_masks = [&] {
    return std::ranges::any_of(tangents, [](Var each) { return as_masked(each).has_value(); });
  };
  if (traits.elementwise && needs.size() == 1 && (keeps_masks || needs_masks(node)) && has_masks())
    return {masked_elementwise(node, tangents, keeps_masks)};
  if ((traits.routing || traits.view) && keeps_masks && has_masks())
    return masked_routing(node, tangents, needs);
  return plain_tangents(node, tangents, needs, keeps_masks);
}

}  // namespace pullback
