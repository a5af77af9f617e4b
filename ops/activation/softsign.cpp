#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var softsign(Var x) { return apply_op("softsign", {x}); }

namespace ops::softsign_op {
namespace {

Var formula(const Node& /*op*/, Var x) { return where(is_inf(x), sign(x), x / (1 + abs(x))); }

Gradients vjp(const Backward& op) { return {op.grad() * square(1 / (1 + abs(op.input())))}; }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "softsign",
          .summary = "x / (1 + |x|).",
          .vjp = vjp,
      },
      formula);
}

}  // namespace ops::softsign_op
}  // namespace pullback
