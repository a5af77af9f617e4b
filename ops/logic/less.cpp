#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var less(const Operand& a, const Operand& b) { return apply_op("less", {a, b}); }

namespace ops::less_op {
namespace {

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::less, std::less<>());
}

}  // namespace

OpDef define() {
  return predicate(
      {
          .name = "less",
          .summary = "a < b.",
          .inputs = {{"a"}, {"b"}},
          .loop = loop,
          .samples = numeric_samples,
      },
      [](const Shape& x) { return as_contents(is_less(x[0], x[1])); });
}

}  // namespace ops::less_op
}  // namespace pullback
