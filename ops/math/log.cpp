#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var log(Var x) { return apply_op("log", {x}); }

namespace ops::log_op {
namespace {

Gradients vjp(const Backward& op) { return {op.grad() / op.input()}; }

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).log; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "log",
      .summary = "The natural logarithm.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make, 0.2, 4); },
  });
}

}  // namespace ops::log_op
}  // namespace pullback
