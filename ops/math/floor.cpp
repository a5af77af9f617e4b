#include <functional>

#include "ops/support/elementwise.hpp"
#include "ops/support/op.hpp"
#include "ops/support/scalar_loops.hpp"

namespace pullback {

Var floor(Var x) { return apply_op("floor", {x}); }

namespace ops::floor_op {
namespace {

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::floor, std::identity());
}

std::optional<Dim> contents(const Shape& x) { return x[0]; }

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "floor",
          .summary = "The largest integer that is not above x.",
          .inputs = {{"x"}},
          .domain = Domain::numeric,
          .no_gradient = "it is piecewise constant",
          .loop = loop,
          .samples = signed_samples,
      },
      contents);
}

}  // namespace ops::floor_op
}  // namespace pullback
