#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var tanh(Var x) { return apply_op("tanh", {x}); }

namespace ops::tanh_op {
namespace {

Gradients vjp(const Backward& op) {
  return {apply_op("tanh_backward", {op.grad(), op.input()}, {{"from_input", true}})};
}

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).tanh; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "tanh",
      .summary = "The hyperbolic tangent.",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::tanh_op
}  // namespace pullback
