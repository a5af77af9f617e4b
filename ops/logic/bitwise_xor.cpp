#include <functional>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var bitwise_xor(const Operand& a, const Operand& b) { return apply_op("bitwise_xor", {a, b}); }

namespace ops::bitwise_xor_op {
namespace {

Loop loop(const Node& op) { return integer_loop(op, std::bit_xor<>()); }

std::optional<Dim> contents(const Shape& x) {
  if (!x[0].is_constant() || !x[1].is_constant()) return {};
  return x[0].value() ^ x[1].value();
}

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "bitwise_xor",
          .summary = "a ^ b, for integers or bool.",
          .inputs = {{"a"}, {"b"}},
          .domain = Domain::bits,
          .no_gradient = "its operands are integers",
          .loop = loop,
          .samples = bit_samples,
      },
      contents);
}

}  // namespace ops::bitwise_xor_op
}  // namespace pullback
