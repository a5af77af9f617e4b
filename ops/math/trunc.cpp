#include <functional>

#include "ops/support/elementwise.hpp"
#include "ops/support/op.hpp"
#include "ops/support/scalar_loops.hpp"

namespace pullback {

Var trunc(Var x) { return apply_op("trunc", {x}); }

namespace ops::trunc_op {
namespace {

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::trunc, std::identity());
}

std::optional<Dim> contents(const Shape& x) { return x[0]; }

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "trunc",
          .summary = "x without its fraction.",
          .inputs = {{"x"}},
          .domain = Domain::numeric,
          .no_gradient = "it is piecewise constant",
          .loop = loop,
          .samples = signed_samples,
      },
      contents);
}

}  // namespace ops::trunc_op
}  // namespace pullback
