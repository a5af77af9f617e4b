#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"
#include "ops/math/shared/division.hpp"

namespace pullback {

Var fmod(const Operand& a, const Operand& b) { return apply_op("fmod", {a, b}); }

namespace ops::fmod_op {
namespace {

Gradients vjp(const Backward& op) {
  return {op.grad(), -(op.grad() * truncate_divide(op.input(0), op.input(1)))};
}

Loop loop(const Node& op) {
  return numeric_loop(op, [](auto a, auto b) { return truncated_division(a, b).remainder; });
}

std::optional<Dim> contents(const Shape& x) { return x[0] - truncated_quotient(x[0], x[1]) * x[1]; }

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "fmod",
          .summary = "The remainder of truncate_divide, with the sign of a.",
          .inputs = {{"a"}, {"b"}},
          .domain = Domain::numeric,
          .vjp = vjp,
          .loop = loop,
          .samples = division_samples,
      },
      contents);
}

}  // namespace ops::fmod_op
}  // namespace pullback
