#include <algorithm>

#include "graph/op_names.hpp"
#include "lowering/rules.hpp"
#include "ops/kit/op.hpp"

namespace pullback::ops {

Results delay_broadcast(const Rewrite& op) {
  const auto is_broadcast = [](Var x) { return x.producer().is(op::broadcast_to); };
  if (!op.op().loop || std::ranges::none_of(op.inputs(), is_broadcast)) return {};
  std::vector<Var> inputs;
  for (const Var x : op.inputs()) inputs.push_back(is_broadcast(x) ? x.producer().input() : x);
  const Var y = reapply(op, inputs)[0];
  return {y.shape() == op.output().shape() ? y : broadcast_to(y, op.output().shape())};
}

}  // namespace pullback::ops
