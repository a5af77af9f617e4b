#include "kernels/activation_loops.hpp"
#include "ops/support/activation.hpp"
#include "ops/support/op.hpp"

namespace pullback {

namespace ops::sigmoid_backward_op {
namespace {

Var slope(const Node& /*op*/, Var y) { return y * (1 - y); }

Loop loop(const Node& op) { return kernels::activation_loops(op.input().dtype()).sigmoid_backward; }

}  // namespace

OpDef define() {
  return activation_gradient(
      {
          .name = "sigmoid_backward",
          .summary = "The gradient of sigmoid, from its result: dy * y * (1 - y).",
          .inputs = {{"dy"}, {"y"}},
          .loop = loop,
      },
      slope);
}

}  // namespace ops::sigmoid_backward_op
}  // namespace pullback
