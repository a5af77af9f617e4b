#include <cmath>
#include <numbers>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var log10(Var x) { return apply_op("log10", {x}); }

namespace ops::log10_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() * std::numbers::log10e / op.input()}; }

Loop loop(const Node& op) {
  return floating_loop(op, [](auto x) { return std::log10(x); });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "log10",
      .summary = "The logarithm to base 10.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make, 0.2, 4); },
  });
}

}  // namespace ops::log10_op
}  // namespace pullback
