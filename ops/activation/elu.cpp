#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var elu(Var x, double alpha) { return apply_op("elu", {x}, {{"alpha", alpha}}); }

namespace ops::elu_op {
namespace {

Var formula(const Node& op, Var x) { return exponential_unit(x, op.number("alpha"), 1); }

Samples samples(Sampler& make) { return {{{make.floats({9})}, {{"alpha", 0.3}}}}; }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "elu",
          .summary = "x where it is positive, else alpha * (exp(x) - 1).",
          .attrs = {{"alpha", AttrType::number, 1.0}},
          .samples = samples,
      },
      formula);
}

}  // namespace ops::elu_op
}  // namespace pullback
