#include <functional>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var bitwise_or(const Operand& a, const Operand& b) { return apply_op("bitwise_or", {a, b}); }

namespace ops::bitwise_or_op {
namespace {

Loop loop(const Node& op) { return integer_loop(op, std::bit_or<>()); }

std::optional<Dim> contents(const Shape& x) {
  if (!x[0].is_constant() || !x[1].is_constant()) return {};
  return x[0].value() | x[1].value();
}

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "bitwise_or",
          .summary = "a | b, for integers or bool.",
          .inputs = {{"a"}, {"b"}},
          .domain = Domain::bits,
          .no_gradient = "its operands are integers",
          .loop = loop,
          .samples = bit_samples,
      },
      contents);
}

}  // namespace ops::bitwise_or_op
}  // namespace pullback
