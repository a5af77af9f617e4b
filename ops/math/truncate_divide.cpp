#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"
#include "ops/math/shared/division.hpp"

namespace pullback {

Var truncate_divide(const Operand& a, const Operand& b) {
  return apply_op("truncate_divide", {a, b});
}

namespace ops::truncate_divide_op {
namespace {

Loop loop(const Node& op) {
  return numeric_loop(op, [](auto a, auto b) { return truncated_division(a, b).quotient; });
}

std::optional<Dim> contents(const Shape& x) { return truncated_quotient(x[0], x[1]); }

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "truncate_divide",
          .summary = "a / b, rounded towards 0. An integer divided by 0 gives 0.",
          .inputs = {{"a"}, {"b"}},
          .domain = Domain::numeric,
          .no_gradient = "it is piecewise constant",
          .loop = loop,
          .samples = division_samples,
      },
      contents);
}

}  // namespace ops::truncate_divide_op
}  // namespace pullback
