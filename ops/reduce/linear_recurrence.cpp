#include "ops/kit/op.hpp"
#include "ops/reduce/shared/cumulation.hpp"

namespace pullback {

Var linear_recurrence(Var a, Var b, const CumulativeOptions& options) {
  return apply_op("linear_recurrence", {a, b}, ops::cumulative_attrs(options));
}

namespace ops::linear_recurrence_op {
namespace {

Gradients vjp(const Backward& op) {
  const Var db = state_cotangents(op);
  return {db * states_before(op), db};
}

}  // namespace

OpDef define() {
  return cumulative(
      {
          .name = "linear_recurrence",
          .summary = "y[i] = a[i] * y[i-1] + b[i] along the axis, starting from 0.",
          .inputs = {{"a"}, {"b"}},
          .domain = Domain::floating,
          .vjp = vjp,
      },
      kernels::Cumulation::recurrence);
}

}  // namespace ops::linear_recurrence_op
}  // namespace pullback
