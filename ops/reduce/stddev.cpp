#include "ops/support/op.hpp"
#include "ops/support/spread.hpp"

namespace pullback {

Var stddev(Var x, const VarianceOptions& options) {
  return apply_op("stddev", {x}, ops::variance_attrs(options));
}

namespace ops::stddev_op {
namespace {

Results expand(const Node& op) { return {root(apply_op("variance", {op.input()}, op.attrs()), 2)}; }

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
