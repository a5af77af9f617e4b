#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var abs(Var x) { return apply_op("abs", {x}); }

namespace ops::abs_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * sign(op.input())}; }

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::abs,
                         [](auto x) { return x > 0 ? wrapping(x) : 0 - wrapping(x); });
}

std::optional<Dim> contents(const Shape& x) { return max(x[0], -x[0]); }

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "abs",
          .summary = "The absolute value. Its derivative at 0 is 0.",
          .inputs = {{"x"}},
          .domain = Domain::numeric,
          .vjp = vjp,
          .loop = loop,
          .samples = signed_samples,
      },
      contents);
}

}  // namespace ops::abs_op
}  // namespace pullback
