#include "ops/kit/elementwise.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var mul(const Operand& a, const Operand& b) { return apply_op("mul", {a, b}); }

namespace ops::mul_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * op.input(1), op.grad() * op.input(0)}; }

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::mul,
                         [](auto a, auto b) { return wrapping(a) * wrapping(b); });
}

Results simplify(const Rewrite& op) {
  for (const std::size_t side : {0U, 1U}) {
    const Var kept = op.input(side);
    if (literal_of(op.input(1 - side)) == 1 && kept.shape() == op.output().shape()) return {kept};
  }
  return {};
}

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "mul",
          .summary = "a * b.",
          .inputs = {{"a"}, {"b"}},
          .domain = Domain::numeric,
          .vjp = vjp,
          .loop = loop,
          .simplify = simplify,
          .samples = numeric_samples,
      },
      [](const Shape& x) -> std::optional<Dim> { return x[0] * x[1]; });
}

}  // namespace ops::mul_op
}  // namespace pullback
