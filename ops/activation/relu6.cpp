#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var relu6(Var x) { return apply_op("relu6", {x}); }

namespace ops::relu6_op {
namespace {

Var formula(const Node& /*op*/, Var x) { return hard_tanh(x, {0, 6}); }

Samples samples(Sampler& make) { return {{{make.floats({9}, 3, 9)}}}; }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "relu6",
          .summary = "x, limited to [0, 6].",
          .samples = samples,
      },
      formula);
}

}  // namespace ops::relu6_op
}  // namespace pullback
