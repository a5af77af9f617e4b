#include "ops/kit/literal.hpp"
#include "graph/frozen.hpp"

namespace pullback::ops {

Results first_match(const Rewrite& op, std::initializer_list<Results (*)(const Rewrite&)> rules) {
  for (const auto rule : rules) {
    if (Results results = rule(op); !results.empty()) return results;
  }
  return {};
}

std::optional<double> literal_of(Var x) {
  if (!is_fixed(x) || x.value().size() != 1) return {};
  return x.value().item();
}

std::optional<Scaled> as_scaled(Var x) {
  const Node op = x.producer();
  const bool divides = op.is("div");
  if (!divides && !op.is("mul")) return {};
  for (std::size_t side = 0; side < (divides ? 1U : 2U); ++side) {
    const std::optional<double> literal = literal_of(op.input(1 - side));
    if (literal && op.input(side).shape() == x.shape())
      return Scaled{op.input(side), divides ? 1 / *literal : *literal};
  }
  return {};
}

}  // namespace pullback::ops
