#include "ops/support/activation.hpp"
#include "ops/support/op.hpp"

namespace pullback {

Var silu(Var x) { return apply_op("silu", {x}); }

namespace ops::silu_op {
namespace {

Var formula(const Node& /*op*/, Var x) { return x * sigmoid(x); }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "silu",
          .summary = "x * sigmoid(x).",
      },
      formula);
}

}  // namespace ops::silu_op
}  // namespace pullback
