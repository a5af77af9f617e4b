#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var greater(const Operand& a, const Operand& b) { return apply_op("greater", {a, b}); }

namespace ops::greater_op {
namespace {

Results expand(const Node& op) { return {less(op.input(1), op.input(0))}; }

}  // namespace

OpDef define() {
  return {
      .name = "greater",
      .summary = "a > b.",
      .inputs = {{"a"}, {"b"}},
      .no_gradient = "its result is bool",
      .expand = expand,
      .samples = numeric_samples,
  };
}

}  // namespace ops::greater_op
}  // namespace pullback
