#include "ops/activation/shared/activation.hpp"
#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var sigmoid(Var x) { return apply_op("sigmoid", {x}); }

namespace ops::sigmoid_op {
namespace {

Gradients vjp(const Backward& op) { return {times_sigmoid_slope(op.grad(), op.input())}; }

Loop loop(const Node& op) { return kernels::math_loops(op.input().dtype()).sigmoid; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "sigmoid",
      .summary = "1 / (1 + exp(-x)).",
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::sigmoid_op
}  // namespace pullback
