#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var celu(Var x, double alpha) { return apply_op("celu", {x}, {{"alpha", alpha}}); }

namespace ops::celu_op {
namespace {

Var formula(const Node& op, Var x) {
  const double alpha = op.number("alpha");
  if (alpha == 0) fail("alpha must not be 0. The limit there is relu.");
  return exponential_unit(x, alpha, 1 / alpha);
}

Samples samples(Sampler& make) {
  return {{{make.floats({9})}, {{"alpha", 0.3}}},
          {{make.floats({2})}, {{"alpha", 0}}, "must not be 0"}};
}

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "celu",
          .summary = "x where it is positive, else alpha * (exp(x / alpha) - 1).",
          .attrs = {{"alpha", AttrType::number, 1.0}},
          .samples = samples,
      },
      formula);
}

}  // namespace ops::celu_op
}  // namespace pullback
