#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var not_equal(const Operand& a, const Operand& b) { return apply_op("not_equal", {a, b}); }

namespace ops::not_equal_op {
namespace {

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::not_equal, std::not_equal_to<>());
}

std::optional<Dim> contents(const Shape& x) {
  const Truth same = is_equal(x[0], x[1]);
  if (same == Truth::unknown) return {};
  return same == Truth::no ? 1 : 0;
}

}  // namespace

OpDef define() {
  return predicate(
      {
          .name = "not_equal",
          .summary = "a != b; true if either is NaN.",
          .inputs = {{"a"}, {"b"}},
          .loop = loop,
          .samples = numeric_samples,
      },
      contents);
}

}  // namespace ops::not_equal_op
}  // namespace pullback
