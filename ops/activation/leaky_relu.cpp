#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var leaky_relu(Var x, double negative_slope) {
  return apply_op("leaky_relu", {x}, {{"negative_slope", negative_slope}});
}

namespace ops::leaky_relu_op {
namespace {

Var formula(const Node& op, Var x) { return where(0 < x, x, x * op.number("negative_slope")); }

Samples samples(Sampler& make) { return {{{make.floats({9})}, {{"negative_slope", 1.5}}}}; }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "leaky_relu",
          .summary = "x where it is positive, else negative_slope * x.",
          .attrs = {{"negative_slope", AttrType::number, 0.01}},
          .samples = samples,
      },
      formula);
}

}  // namespace ops::leaky_relu_op
}  // namespace pullback
