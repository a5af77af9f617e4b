#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var mish(Var x) { return apply_op("mish", {x}); }

namespace ops::mish_op {
namespace {

Var formula(const Node& /*op*/, Var x) { return x * tanh(softplus(x)); }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "mish",
          .summary = "x * tanh(softplus(x)).",
      },
      formula);
}

}  // namespace ops::mish_op
}  // namespace pullback
