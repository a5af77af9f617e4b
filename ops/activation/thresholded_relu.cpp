#include "ops/activation/shared/activation.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var thresholded_relu(Var x, double threshold) {
  return apply_op("thresholded_relu", {x}, {{"threshold", threshold}});
}

namespace ops::thresholded_relu_op {
namespace {

Var formula(const Node& op, Var x) { return where(x <= op.number("threshold"), 0, x); }

Samples samples(Sampler& make) { return {{{make.floats({9})}, {{"threshold", -0.5}}}}; }

}  // namespace

OpDef define() {
  return activation(
      {
          .name = "thresholded_relu",
          .summary = "x where it exceeds the threshold, else 0.",
          .attrs = {{"threshold", AttrType::number, 1.0}},
          .samples = samples,
      },
      formula);
}

}  // namespace ops::thresholded_relu_op
}  // namespace pullback
