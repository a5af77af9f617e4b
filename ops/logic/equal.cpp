#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var equal(const Operand& a, const Operand& b) { return apply_op("equal", {a, b}); }

namespace ops::equal_op {
namespace {

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::equal, std::equal_to<>());
}

}  // namespace

OpDef define() {
  return predicate(
      {
          .name = "equal",
          .summary = "a == b.",
          .inputs = {{"a"}, {"b"}},
          .loop = loop,
          .samples = numeric_samples,
      },
      [](const Shape& x) { return as_contents(is_equal(x[0], x[1])); });
}

}  // namespace ops::equal_op
}  // namespace pullback
