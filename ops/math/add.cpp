#include "lowering/packed_weights.hpp"
#include "ops/kit/elementwise.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var add(const Operand& a, const Operand& b) { return apply_op("add", {a, b}); }

namespace ops::add_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad(), op.grad()}; }

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::add,
                         [](auto a, auto b) { return wrapping(a) + wrapping(b); });
}

// A vector that is added to a product becomes its bias, and a residual its addend.
Results simplify(const Rewrite& op) {
  for (const std::size_t side : {0U, 1U}) {
    const Node product = op.input(side).producer();
    const Var other = op.input(1 - side);
    if (product.is("matmul") && !product.input(2).exists() && op.is_only_use(side) &&
        product.input(1).rank() > 1 && other.shape() == Shape{product.output().dim(-1)}) {
      return reapply(product, {product.input(0), product.input(1), other});
    }
    if (!op.is_only_use(side)) continue;
    if (Results sum = add_within_product(op.input(side), other); !sum.empty()) return sum;
  }
  return first_match(op, {absorb_normalization_bias, join_slice_gradients});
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
          .simplify = simplify,
          .samples = numeric_samples,
      },
      [](const Shape& x) -> std::optional<Dim> { return x[0] + x[1]; });
}

}  // namespace ops::add_op
}  // namespace pullback
