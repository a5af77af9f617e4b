#include "kernels/elementwise/activation_loops.hpp"
#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace ops::silu_backward_op {
namespace {

Var slope(const Node& /*op*/, Var x) { return sigmoid(x) + times_sigmoid_slope(x, x); }

Loop loop(const Node& op) { return kernels::activation_loops(op.input().dtype()).silu_backward; }

}  // namespace

OpDef define() {
  return activation_gradient(
      {
          .name = "silu_backward",
          .summary = "The gradient of silu at x.",
          .inputs = {{"dy"}, {"x"}},
          .loop = loop,
      },
      slope);
}

}  // namespace ops::silu_backward_op
}  // namespace pullback
