#include <bit>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var rotate_left(const Operand& x, const Operand& count) {
  return apply_op("rotate_left", {x, count});
}

namespace ops::rotate_left_op {
namespace {

Loop loop(const Node& op) {
  return integer_loop(op, []<class T>(T x, T count) {
    return std::rotl(static_cast<std::make_unsigned_t<T>>(x),
                     static_cast<int>(wrapping(count) % 64));
  });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "rotate_left",
      .summary = "The bits of x, rotated towards the high end by any count.",
      .inputs = {{"x"}, {"count"}},
      .domain = Domain::integer,
      .no_gradient = "its operands are integers",
      .loop = loop,
      .samples = integer_samples,
  });
}

}  // namespace ops::rotate_left_op
}  // namespace pullback
