#include <cmath>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scalar_loops.hpp"

namespace pullback {

Var atan(Var x) { return apply_op("atan", {x}); }

namespace ops::atan_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() / (1 + square(op.input()))}; }

Loop loop(const Node& op) {
  return floating_loop(op, [](auto x) { return std::atan(x); });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "atan",
      .summary = "The inverse tangent.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::atan_op
}  // namespace pullback
