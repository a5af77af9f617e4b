#include "autodiff/masks.hpp"

#include "autodiff/differentiable.hpp"
#include "graph/data.hpp"
#include "graph/op_names.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback {
namespace {

bool is_literal_zero(Var x) { return Access::data(x).is_literal && x.value().item() == 0; }

std::optional<Masked> outermost_mask(Var cotangent) {
  const Node node = cotangent.producer();
  if (!node.is(op::where)) return {};
  const bool negated = !is_literal_zero(node.input(2));
  const Var value = node.input(negated ? 2 : 1);
  if ((negated && !is_literal_zero(node.input(1))) || value.shape() != cotangent.shape()) return {};
  return Masked{value, node.input(), negated};
}

}  // namespace

Var Masked::mask() const { return negated ? logical_not(condition) : condition; }

Var Masked::applied_to(Var other) const {
  return negated ? where(condition, 0, other) : where(condition, other, 0);
}

std::optional<Masked> as_masked(Var cotangent) {
  std::optional<Masked> all = cotangent.exists() ? outermost_mask(cotangent) : std::nullopt;
  while (const std::optional<Masked> inner = all ? outermost_mask(all->value) : std::nullopt)
    all = Masked{inner->value, logical_and(all->mask(), inner->mask())};
  return all;
}

bool passes_masks(Var variable) {
  const Node node = variable.producer();
  if (!node || !node.op().no_gradient.empty()) return false;
  const Traits& traits = node.op().traits;
  return traits.elementwise || traits.routing || traits.view || !has_own_rule(node.op());
}

Var add_cotangents(Var a, Var b, bool keeps_mask) {
  const std::optional<Masked> first = as_masked(a);
  const std::optional<Masked> second = first ? as_masked(b) : std::nullopt;
  if (!first || !second) return a + b;
  if (first->condition != second->condition)
    return keeps_mask ? where(logical_or(first->mask(), second->mask()), a + b, 0) : a + b;
  if (first->negated == second->negated) return first->applied_to(first->value + second->value);
  return first->negated ? where(first->condition, second->value, first->value)
                        : where(first->condition, first->value, second->value);
}

Var indicator(const Masked& cotangent) {
  return broadcast_to(cast(cotangent.mask(), cotangent.value.dtype()), cotangent.value.shape());
}

Var within_reach(Var gradient, Var reach) { return where(reach > 0, gradient, 0); }

}  // namespace pullback
