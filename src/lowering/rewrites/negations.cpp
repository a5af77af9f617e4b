// Gradients are full of negations, most of which a sum can take for nothing.
#include "graph/op_names.hpp"
#include "lowering/rules.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {

Results delay_negation(const Rewrite& op) {
  for (const std::size_t side : {0U, 1U}) {
    const Node negation = op.input(side).producer();
    if (!negation.is(op::neg) || negation.output().shape() != op.output().shape()) continue;
    const Var x = negation.input(), other = op.input(1 - side);
    if (op.is(op::add)) return {other - x};
    if (op.is(op::sub) && side == 1) return {other + x};
    if (op.is(op::mul) && op.is_only_use(side)) return {-(x * other)};
  }
  return {};
}

}  // namespace pullback::ops
