#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var hard_tanh(Var x, const HardTanhOptions& options) {
  return apply_op("hard_tanh", {x}, {{"low", options.low}, {"high", options.high}});
}

namespace ops::hard_tanh_op {
namespace {

Var formula(const Node& op, Var x) {
  const double low = op.number("low");
  const double high = op.number("high");
  if (!(low <= high)) fail("low = {} is above high = {}.", low, high);
  return clip(x, low, high);
}

Gradients vjp(const Backward& op) {
  const Var y = op.output();
  return {where(y <= op.number("low"), 0, where(y >= op.number("high"), 0, op.grad()))};
}

Samples samples(Sampler& make) {
  return {{{make.floats({9})}, {{"low", -0.5}, {"high", 1.5}}},
          {{make.floats({2})}, {{"low", 2}}, "is above high"}};
}

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "hard_tanh",
          .summary = "x, limited to [low, high], with no gradient at the limits.",
          .attrs = {{"low", AttrType::number, -1.0}, {"high", AttrType::number, 1.0}},
          .vjp = vjp,
          .samples = samples,
      },
      formula);
}

}  // namespace ops::hard_tanh_op
}  // namespace pullback
