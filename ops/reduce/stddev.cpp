#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scaling.hpp"
#include "ops/reduce/shared/reduction.hpp"
#include "ops/reduce/shared/spread.hpp"

namespace pullback {

Var stddev(Var x, const VarianceOptions& options) {
  return apply_op("stddev", {x}, ops::variance_attrs(options));
}

namespace ops::stddev_op {
namespace {

Results expand(const Node& op) {
  const auto [unit, values] = scaled_deviations(at_least_float32(op.input()), reduced_axes(op));
  const Var spread = sum(square(values), {reduced_axes(op), true}) / degrees_of_freedom(op);
  const Var y = reshape(unit * root(spread, 2), reduced_shape(op, op.flag("keepdims")));
  return {cast(y, op.input().dtype())};
}

}  // namespace

OpDef define() {
  return {
      .name = "stddev",
      .summary = "The square root of the variance. Its gradient is 0 where all elements are equal.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .attrs = variance_schema(),
      .expand = expand,
      .samples = variance_samples,
  };
}

}  // namespace ops::stddev_op
}  // namespace pullback
