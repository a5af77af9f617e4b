#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var sqrt(Var x) { return apply_op("sqrt", {x}); }

namespace ops::sqrt_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() / (2 * op.output())}; }

Loop loop(const Node& op) { return kernels::arithmetic_loops(op.input().dtype()).sqrt; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "sqrt",
      .summary = "The square root.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make, 0.2, 4); },
  });
}

}  // namespace ops::sqrt_op
}  // namespace pullback
