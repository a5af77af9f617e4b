#include "ops/activation/shared/activation.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var shrink(Var x, const ShrinkOptions& options) {
  return apply_op("shrink", {x}, {{"threshold", options.threshold}, {"bias", options.bias}});
}

namespace ops::shrink_op {
namespace {

Var formula(const Node& op, Var x) {
  return where(abs(x) <= non_negative_attr(op, "threshold"), 0, x - sign(x) * op.number("bias"));
}

Samples samples(Sampler& make) {
  return {{{make.floats({9})}, {{"threshold", 1}, {"bias", 0.25}}},
          {{make.floats({2})}, {{"threshold", -1}}, "must not be negative"}};
}

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "shrink",
          .summary = "0 where |x| <= threshold; elsewhere x, moved towards 0 by the bias.",
          .attrs = {{"threshold", AttrType::number, 0.5}, {"bias", AttrType::number, 0.0}},
          .samples = samples,
      },
      formula);
}

}  // namespace ops::shrink_op
}  // namespace pullback
