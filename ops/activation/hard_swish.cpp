#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var hard_swish(Var x) { return apply_op("hard_swish", {x}); }

namespace ops::hard_swish_op {
namespace {

Var formula(const Node& /*op*/, Var x) { return x * hard_sigmoid(x); }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "hard_swish",
          .summary = "x * hard_sigmoid(x).",
      },
      formula);
}

}  // namespace ops::hard_swish_op
}  // namespace pullback
