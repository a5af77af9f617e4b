#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var greater_equal(const Operand& a, const Operand& b) { return apply_op("greater_equal", {a, b}); }

namespace ops::greater_equal_op {
namespace {

Results expand(const Node& op) { return {less_equal(op.input(1), op.input(0))}; }

}  // namespace

OpDef define() {
  return {
      .name = "greater_equal",
      .summary = "a >= b.",
      .inputs = {{"a"}, {"b"}},
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = numeric_samples,
  };
}

}  // namespace ops::greater_equal_op
}  // namespace pullback
