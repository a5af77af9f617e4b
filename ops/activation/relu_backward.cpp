#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::relu_backward_op {
namespace {

Results expand(const Node& op) { return {where(op.input(1) <= 0, 0, op.input())}; }

Gradients vjp(const Backward& op) { return reapply(op, {op.grad(), op.input(1)}); }

Loop loop(const Node& op) { return kernels::arithmetic_loops(op.input().dtype()).relu_backward; }

}  // namespace

OpDef define() {
  return elementwise({
      .name = "relu_backward",
      .summary = "The gradient of relu: 0 where x <= 0, else dy.",
      .inputs = {{"dy"}, {"x"}},
      .domain = Domain::floating,
      .vjp = vjp,
      .expand = expand,
      .loop = loop,
      .samples = [](Sampler& make) { return binary_samples(make); },
  });
}

}  // namespace ops::relu_backward_op
}  // namespace pullback
