#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var xlogy(const Operand& x, const Operand& y) { return apply_op("xlogy", {x, y}); }

namespace ops::xlogy_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input(0);
  const Var y = op.input(1);
  // Only a logarithm that is not finite is replaced, so the derivative by x stays log(y) at x = 0.
  return {x * log(where(equal(x, 0) & ((y <= 0) | is_inf(y)), 1, y))};
}

}  // namespace

OpDef define() {
  return {
      .name = "xlogy",
      .summary = "x * log(y), but 0 where x is 0 and y is not NaN.",
      .inputs = {{"x"}, {"y"}},
      .domain = Domain::floating,
      .expand = expand,
      .samples = [](Sampler& make) { return binary_samples(make, 0.3, 3); },
  };
}

}  // namespace ops::xlogy_op
}  // namespace pullback
