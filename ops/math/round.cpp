#include <functional>

#include "ops/support/elementwise.hpp"
#include "ops/support/op.hpp"
#include "ops/support/scalar_loops.hpp"

namespace pullback {

Var round(Var x) { return apply_op("round", {x}); }

namespace ops::round_op {
namespace {

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::round, std::identity());
}

std::optional<Dim> contents(const Shape& x) { return x[0]; }

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "round",
          .summary = "The nearest integer; ties go to the even one.",
          .inputs = {{"x"}},
          .domain = Domain::numeric,
          .no_gradient = "it is piecewise constant",
          .loop = loop,
          .samples = signed_samples,
      },
      contents);
}

}  // namespace ops::round_op
}  // namespace pullback
