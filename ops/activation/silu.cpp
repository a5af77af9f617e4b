#include "kernels/elementwise/activation_loops.hpp"
#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var silu(Var x) { return apply_op("silu", {x}); }

namespace ops::silu_op {
namespace {

Var formula(const Node& /*op*/, Var x) { return x * sigmoid(x); }

Gradients vjp(const Backward& op) { return {apply_op("silu_backward", {op.grad(), op.input()})}; }

Loop loop(const Node& op) { return kernels::activation_loops(op.input().dtype()).silu; }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "silu",
          .summary = "x * sigmoid(x).",
          .vjp = vjp,
          .loop = loop,
      },
      formula);
}

}  // namespace ops::silu_op
}  // namespace pullback
