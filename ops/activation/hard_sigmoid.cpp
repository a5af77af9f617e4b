#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var hard_sigmoid(Var x, const HardSigmoidOptions& options) {
  return apply_op("hard_sigmoid", {x}, {{"alpha", options.alpha}, {"beta", options.beta}});
}

namespace ops::hard_sigmoid_op {
namespace {

Var formula(const Node& op, Var x) {
  return hard_tanh(x * op.number("alpha") + op.number("beta"), {0, 1});
}

Samples samples(Sampler& make) { return {{{make.floats({9})}, {{"alpha", 0.5}, {"beta", 0.6}}}}; }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "hard_sigmoid",
          .summary = "alpha * x + beta, limited to [0, 1].",
          .attrs = {{"alpha", AttrType::number, HardSigmoidOptions().alpha},
                    {"beta", AttrType::number, 0.5}},
          .samples = samples,
      },
      formula);
}

}  // namespace ops::hard_sigmoid_op
}  // namespace pullback
