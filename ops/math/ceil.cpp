#include <functional>

#include "ops/support/elementwise.hpp"
#include "ops/support/op.hpp"
#include "ops/support/scalar_loops.hpp"

namespace pullback {

Var ceil(Var x) { return apply_op("ceil", {x}); }

namespace ops::ceil_op {
namespace {

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::ceil, std::identity());
}

std::optional<Dim> contents(const Shape& x) { return x[0]; }

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "ceil",
          .summary = "The smallest integer that is not below x.",
          .inputs = {{"x"}},
          .domain = Domain::numeric,
          .no_gradient = "it is piecewise constant",
          .loop = loop,
          .samples = signed_samples,
      },
      contents);
}

}  // namespace ops::ceil_op
}  // namespace pullback
