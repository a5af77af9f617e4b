#include "kernels/elementwise/integer_loops.hpp"
#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var add(const Operand& a, const Operand& b) { return apply_op("add", {a, b}); }

namespace ops::add_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad(), op.grad()}; }

Loop loop(const Node& op) {
  if (op.input().dtype() == int32) return kernels::int32_add_loop();
  return arithmetic_loop(op, &kernels::ArithmeticLoops::add,
                         [](auto a, auto b) { return wrapping(a) + wrapping(b); });
}

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "add",
          .summary = "a + b.",
          .inputs = {{"a"}, {"b"}},
          .domain = Domain::numeric,
          .vjp = vjp,
          .loop = loop,
          .samples = numeric_samples,
      },
      [](const Shape& x) -> std::optional<Dim> { return x[0] + x[1]; });
}

}  // namespace ops::add_op
}  // namespace pullback
