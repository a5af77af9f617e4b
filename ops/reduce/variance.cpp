#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scaling.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "ops/reduce/shared/spread.hpp"

namespace pullback {

Var variance(Var x, const VarianceOptions& options) {
  return apply_op("variance", {x}, ops::variance_attrs(options));
}

namespace ops::variance_op {
namespace {

Var deviation(const Node& op) {
  const Var x = at_least_float32(op.input());
  return x - mean(x, {reduced_axes(op), true});
}

Results expand(const Node& op) {
  const Var room = headroom(degrees_of_freedom(op));
  const Var d = deviation(op);
  const Var y = sum(d * (d / room), reduction_options(op)) / (degrees_of_freedom(op) / room);
  return {cast(y, op.input().dtype())};
}

Gradients vjp(const Backward& op) {
  return {deviation(op) * (2 * keep_dims(op, op.grad()) / degrees_of_freedom(op))};
}

}  // namespace

OpDef define() {
  return {
      .name = "variance",
      .summary =
          "The sum of squared deviations from the mean over the axes, divided by their count minus "
          "correction.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = variance_schema(),
      .axes = {Carried::unnamed, {"axes"}},
      .vjp = vjp,
      .expand = expand,
      .samples = variance_samples,
  };
}

}  // namespace ops::variance_op
}  // namespace pullback
