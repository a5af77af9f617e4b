#include <algorithm>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var minimum(const Operand& a, const Operand& b) { return apply_op("minimum", {a, b}); }

namespace ops::minimum_op {
namespace {

Gradients vjp(const Backward& op) {
  const Var a = op.input(0);
  const Var b = op.input(1);
  const Var share = where(equal(a, b), op.grad() * 0.5, op.grad());
  return {where(a > b, 0, share), where(b > a, 0, share)};
}

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::minimum,
                         [](auto a, auto b) { return std::min(a, b); });
}

std::optional<Dim> contents(const Shape& x) { return min(x[0], x[1]); }

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "minimum",
          .summary = "The smaller of a and b; NaN if either is.",
          .inputs = {{"a"}, {"b"}},
          .vjp = vjp,
          .loop = loop,
          .samples = numeric_samples,
      },
      contents);
}

}  // namespace ops::minimum_op
}  // namespace pullback
