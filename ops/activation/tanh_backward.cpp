#include "kernels/activation_loops.hpp"
#include "ops/support/activation.hpp"
#include "ops/support/op.hpp"

namespace pullback {

namespace ops::tanh_backward_op {
namespace {

Var slope(const Node& /*op*/, Var y) { return 1 - square(y); }

Loop loop(const Node& op) { return kernels::activation_loops(op.input().dtype()).tanh_backward; }

}  // namespace

OpDef define() {
  return activation_gradient(
      {
          .name = "tanh_backward",
          .summary = "The gradient of tanh, from its result: dy * (1 - y * y).",
          .inputs = {{"dy"}, {"y"}},
          .loop = loop,
      },
      slope);
}

}  // namespace ops::tanh_backward_op
}  // namespace pullback
