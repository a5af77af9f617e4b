#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var selu(Var x, const SeluOptions& options) {
  return apply_op("selu", {x}, {{"alpha", options.alpha}, {"gamma", options.gamma}});
}

namespace ops::selu_op {
namespace {

Var formula(const Node& op, Var x) { return elu(x, op.number("alpha")) * op.number("gamma"); }

Samples samples(Sampler& make) { return {{{make.floats({9})}, {{"alpha", 2}, {"gamma", 3}}}}; }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "selu",
          .summary = "gamma * elu(x, alpha), by default self-normalising.",
          .attrs = {{"alpha", AttrType::number, SeluOptions().alpha},
                    {"gamma", AttrType::number, SeluOptions().gamma}},
          .samples = samples,
      },
      formula);
}

}  // namespace ops::selu_op
}  // namespace pullback
