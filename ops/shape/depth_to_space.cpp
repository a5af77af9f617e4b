#include "ops/kit/op.hpp"
#include "ops/shape/shared/blocks.hpp"

namespace pullback {

Var depth_to_space(Var x, const SpaceToDepthOptions& options) {
  return apply_op("depth_to_space", {x}, ops::depth_attrs(options));
}

namespace ops::depth_to_space_op {
namespace {

Results expand(const Node& op) { return {depth_move(op, false).to_space(op.input())}; }

Samples samples(Sampler& make) {
  return {
      {{make.floats({1, 8, 1, 3})}, {{"mode", "CRD"}}},
      {{make.floats({2, 2, 1, 8})}, {{"layout", "NHWC"}}},
      {{make.floats({0, 6, 2})}, {{"block", 3}}},
      {{make.floats({1, 6, 2, 2})}, {}, "not a multiple of 4"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "depth_to_space",
      .summary = "The channels of each pixel, as a block of pixels.",
      .inputs = {{"x"}},
      .attrs = depth_schema(),
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::depth_to_space_op
}  // namespace pullback
