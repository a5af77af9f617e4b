#include "ops/kit/op.hpp"
#include "ops/reduce/shared/cumulation.hpp"

namespace pullback {

Var cumprod(Var x, const CumulativeOptions& options) {
  return apply_op("cumprod", {x}, ops::cumulative_attrs(options));
}

namespace ops::cumprod_op {
namespace {

// Step i multiplies the state by x[i]. Nothing is divided, so zeros are no special case.
Gradients vjp(const Backward& op) { return {state_cotangents(op) * states_before(op)}; }

}  // namespace

OpDef define() {
  return cumulative(
      {
          .name = "cumprod",
          .summary = "The running product along the axis.",
          .inputs = {{"x"}},
          .domain = Domain::numeric,
          .vjp = vjp,
      },
      kernels::Cumulation::prod);
}

}  // namespace ops::cumprod_op
}  // namespace pullback
