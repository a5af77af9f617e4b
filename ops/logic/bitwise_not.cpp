#include <functional>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var bitwise_not(Var x) { return apply_op("bitwise_not", {x}); }

namespace ops::bitwise_not_op {
namespace {

Loop loop(const Node& op) {
  if (op.input().dtype() == boolean) return plain_loop<bool>(std::logical_not<>());
  return integer_loop(op, std::bit_not<>());
}

std::optional<Dim> contents(const Shape& x) { return -1 - x[0]; }

Samples samples(Sampler& make) {
  return {{{make.integers({3, 7}, -99, 99, int8)}},
          {{make.integers({}, 0, 9, uint16)}},
          {{make.integers({0}, 0, 1)}},
          {{make.bools({5})}},
          {{make.floats({2})}, {}, "integers or bool"}};
}

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "bitwise_not",
          .summary = "x with every bit flipped; for bool, its negation.",
          .inputs = {{"x"}},
          .domain = Domain::bits,
          .no_gradient = "its operands are integers",
          .loop = loop,
          .samples = samples,
      },
      contents);
}

}  // namespace ops::bitwise_not_op
}  // namespace pullback
