#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var rotate_right(const Operand& x, const Operand& count) {
  return apply_op("rotate_right", {x, count});
}

namespace ops::rotate_right_op {
namespace {

Results expand(const Node& op) { return {rotate_left(op.input(0), -op.input(1))}; }

}  // namespace

OpDef define() {
  return {
      .name = "rotate_right",
      .summary = "The bits of x, rotated towards the low end by any count.",
      .inputs = {{"x"}, {"count"}},
      .domain = Domain::integer,
      .no_gradient = "its operands are integers",
      .expand = expand,
      .samples = integer_samples,
  };
}

}  // namespace ops::rotate_right_op
}  // namespace pullback
