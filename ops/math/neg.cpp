#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var neg(Var x) { return apply_op("neg", {x}); }

namespace ops::neg_op {
namespace {

Gradients vjp(const Backward& op) { return {-op.grad()}; }

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::neg,
                         [](auto x) { return 0 - wrapping(x); });
}

}  // namespace

OpDef define() {
  return elementwise(
      {
          .name = "neg",
          .summary = "-x.",
          .inputs = {{"x"}},
          .domain = Domain::numeric,
          .vjp = vjp,
          .loop = loop,
          .samples = [](Sampler& make) { return unary_samples(make); },
      },
      [](const Shape& x) -> std::optional<Dim> { return -x[0]; });
}

}  // namespace ops::neg_op
}  // namespace pullback
