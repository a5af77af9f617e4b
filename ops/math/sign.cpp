#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var sign(Var x) { return apply_op("sign", {x}); }

namespace ops::sign_op {
namespace {

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::sign, [](auto x) {
    return x > 0 ? 1 : x == 0 ? 0 : -1;
  });
}

std::optional<Dim> contents(const Shape& x) { return max(min(x[0], Dim(1)), Dim(-1)); }

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "sign",
          .summary = "-1, 0 or 1, by the sign of x; NaN stays NaN.",
          .inputs = {{"x"}},
          .domain = Domain::numeric,
          .no_gradient = "it is piecewise constant",
          .loop = loop,
          .samples = signed_samples,
      },
      contents);
}

}  // namespace ops::sign_op
}  // namespace pullback
