#include "ops/support/op.hpp"
#include "ops/support/reduction.hpp"
#include "ops/support/spread.hpp"

namespace pullback {

Var variance(Var x, const VarianceOptions& options) {
  return apply_op("variance", {x}, ops::variance_attrs(options));
}

namespace ops::variance_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const Var deviation = x - mean(x, {reduced_axes(op), true});
  const Var count = from_dim(op.graph(), reduced_count(op), x.dtype());
  return {sum(square(deviation), reduction_options(op)) /
          maximum(count - op.number("correction"), 0)};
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
      .expand = expand,
      .samples = variance_samples,
  };
}

}  // namespace ops::variance_op
}  // namespace pullback
