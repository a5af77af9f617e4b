#include "kernels/elementwise/gamma.hpp"
#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var lgamma(Var x) { return apply_op("lgamma", {x}); }

namespace ops::lgamma_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * digamma(op.input())}; }

Loop loop(const Node& op) {
  return floating_loop(op, [](auto x) { return kernels::log_gamma(x); });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "lgamma",
      .summary = "The logarithm of the absolute value of the gamma function.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make, 0.4, 5); },
  });
}

}  // namespace ops::lgamma_op
}  // namespace pullback
