#include <algorithm>

#include "ops/kit/elementwise.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var relu(Var x) { return apply_op("relu", {x}); }

namespace ops::relu_op {
namespace {

// The result is positive exactly where x is, so x need not be kept.
Gradients vjp(const Backward& op) { return {apply_op("relu_backward", {op.grad(), op.output()})}; }

Loop loop(const Node& op) {
  return arithmetic_loop(op, &kernels::ArithmeticLoops::relu,
                         []<class T>(T x) { return std::max<T>(x, 0); });
}

}  // namespace

OpDef define() {
  return elementwise({
      .name = "relu",
      .summary = "max(x, 0).",
      .inputs = {{"x"}},
      .domain = Domain::numeric,
      .vjp = vjp,
      .loop = loop,
      .samples = [](Sampler& make) { return unary_samples(make); },
  });
}

}  // namespace ops::relu_op
}  // namespace pullback
