#include "ops/control/shared/custom_rule.hpp"

#include "graph/format.hpp"
#include "graph/op_names.hpp"
#include "graph/origin.hpp"

namespace pullback::ops {

void refuse_derivative_by_shared(Var shared) {
  // The derivative of a loop or a branch reads its inputs through copies, which the user never saw.
  while (shared.producer().is(op::identity) && is_gradient_node(shared.producer()))
    shared = shared.producer().input();
  fail(
      "it reads \"{}\", whose gradient is wanted, but has no rule for it. Make it one of the xs, "
      "or use stop_gradient.",
      shared.name());
}

}  // namespace pullback::ops
