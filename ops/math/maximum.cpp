#include <algorithm>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var maximum(const Operand& a, const Operand& b) { return apply_op("maximum", {a, b}); }

namespace ops::maximum_op {
namespace {

Gradients vjp(const Backward& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  const Var share = where(equal(a, b), op.grad() * 0.5, op.grad());
  return {where(a < b, 0, share), where(b < a, 0, share)};
}

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::maximum,
                         [](auto a, auto b) { return std::max(a, b); });
}

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "maximum",
          .summary = "The larger of a and b; NaN if either is.",
          .inputs = {{"a"}, {"b"}},
          .vjp = vjp,
          .loop = loop,
          .samples = numeric_samples,
      },
      [](const Shape& x) -> std::optional<Dim> { return max(x[0], x[1]); });
}

}  // namespace ops::maximum_op
}  // namespace pullback
