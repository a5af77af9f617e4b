#include "ops/activation/shared/activation.hpp"
#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var soft_shrink(Var x, double threshold) {
  return apply_op("soft_shrink", {x}, {{"threshold", threshold}});
}

namespace ops::soft_shrink_op {
namespace {

Var formula(const Node& op, Var x) {
  const double threshold = non_negative_attr(op, "threshold");
  return shrink(x, {.threshold = threshold, .bias = threshold});
}

Samples samples(Sampler& make) { return {{{make.floats({9})}, {{"threshold", 1}}}}; }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "soft_shrink",
          .summary = "x, moved towards 0 by the threshold but not past it.",
          .attrs = {{"threshold", AttrType::number, 0.5}},
          .samples = samples,
      },
      formula);
}

}  // namespace ops::soft_shrink_op
}  // namespace pullback
