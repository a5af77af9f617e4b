#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var tanh_shrink(Var x) { return apply_op("tanh_shrink", {x}); }

namespace ops::tanh_shrink_op {
namespace {

Var formula(const Node& /*op*/, Var x) { return x - tanh(x); }

Gradients vjp(const Backward& op) { return {op.grad() * square(tanh(op.input()))}; }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "tanh_shrink",
          .summary = "x - tanh(x).",
          .vjp = vjp,
      },
      formula);
}

}  // namespace ops::tanh_shrink_op
}  // namespace pullback
