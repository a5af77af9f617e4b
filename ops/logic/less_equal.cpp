#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var less_equal(const Operand& a, const Operand& b) { return apply_op("less_equal", {a, b}); }

namespace ops::less_equal_op {
namespace {

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::less_equal, std::less_equal<>());
}

std::optional<Dim> contents(const Shape& x) { return as_contents(is_less(x[0], x[1] + 1)); }

}  // namespace

OpDef define() {
  return predicate(
      {
          .name = "less_equal",
          .summary = "a <= b.",
          .inputs = {{"a"}, {"b"}},
          .loop = loop,
          .samples = numeric_samples,
      },
      contents);
}

}  // namespace ops::less_equal_op
}  // namespace pullback
