#include "ops/kit/literal.hpp"
#include "graph/frozen.hpp"
#include "graph/op_names.hpp"

namespace pullback::ops {

std::optional<double> literal_of(Var x) {
  if (!is_fixed(x) || x.value().size() != 1) return {};
  return x.value().item();
}

std::optional<Scaled> as_scaled(Var x) {
  const Node op = x.producer();
  const bool divides = op.is(op::div);
  if (!divides && !op.is(op::mul)) return {};
  for (std::size_t side = 0; side < (divides ? 1U : 2U); ++side) {
    const std::optional<double> literal = literal_of(op.input(1 - side));
    if (literal && op.input(side).shape() == x.shape())
      return Scaled{op.input(side), divides ? 1 / *literal : *literal};
  }
  return {};
}

}  // namespace pullback::ops
