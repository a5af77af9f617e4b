#include "ops/kit/op.hpp"
#include "ops/reduce/shared/cumulation.hpp"

namespace pullback {

Var cumsum(Var x, const CumulativeOptions& options) {
  return apply_op("cumsum", {x}, ops::cumulative_attrs(options));
}

namespace ops::cumsum_op {
namespace {

Gradients vjp(const Backward& op) {
  return reapply(op, {op.grad()}, {{"reverse", !op.flag("reverse")}});
}

}  // namespace

OpDef define() {
  return cumulative(
      {
          .name = "cumsum",
          .summary = "The running sum along the axis.",
          .inputs = {{"x"}},
          .domain = Domain::numeric,
          .vjp = vjp,
      },
      kernels::Cumulation::sum);
}

}  // namespace ops::cumsum_op
}  // namespace pullback
