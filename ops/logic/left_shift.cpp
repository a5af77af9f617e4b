#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var left_shift(const Operand& x, const Operand& count) {
  return apply_op("left_shift", {x, count});
}

namespace ops::left_shift_op {
namespace {

Loop loop(const Node& op) {
  return integer_loop(op, [](auto x, auto count) {
    return wrapping(count) < 8 * sizeof(x) ? wrapping(x) << count : 0;
  });
}

std::optional<Dim> contents(const Shape& x) {
  if (!x[1].is_constant() || x[1].value() < 0 || x[1].value() > 62) return {};
  return x[0] * (std::int64_t{1} << x[1].value());
}

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "left_shift",
          .summary =
              "x << count. A count that is negative or beyond the width shifts every bit out.",
          .inputs = {{"x"}, {"count"}},
          .domain = Domain::integer,
          .no_gradient = "its operands are integers",
          .loop = loop,
          .samples = integer_samples,
      },
      contents);
}

}  // namespace ops::left_shift_op
}  // namespace pullback
