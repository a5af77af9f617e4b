#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var rsqrt(Var x) { return apply_op("rsqrt", {x}); }

namespace ops::rsqrt_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * -0.5 * op.output() / op.input()}; }

Results expand(const Node& op) { return {1 / sqrt(op.input())}; }

}  // namespace

OpDef define() {
  return {
      .name = "rsqrt",
      .summary = "1 / sqrt(x).",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .traits = {.elementwise = true},
      .vjp = vjp,
      .expand = expand,
      .samples = [](Sampler& make) { return unary_samples(make, 0.4, 4); },
  };
}

}  // namespace ops::rsqrt_op
}  // namespace pullback
