#include "ops/kit/op.hpp"
#include "ops/shape/shared/blocks.hpp"

namespace pullback {

Var space_to_depth(Var x, const SpaceToDepthOptions& options) {
  return apply_op("space_to_depth", {x}, ops::depth_attrs(options));
}

namespace ops::space_to_depth_op {
namespace {

Results expand(const Node& op) { return {depth_move(op, true).from_space(op.input())}; }

Samples samples(Sampler& make) {
  return {
      {{make.floats({1, 3, 2, 4})}},
      {{make.floats({2, 4, 2, 2})}, {{"mode", "CRD"}, {"layout", "NHWC"}}},
      {{make.floats({0, 2, 6})}, {{"block", 3}}},
      {{make.floats({1, 1, 2, 3})}, {}, "not a multiple of 2"},
      {{make.floats({1, 1, 2})}, {{"block", 0}}, "at least 1"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "space_to_depth",
      .summary = "Each block of pixels, as the channels of one pixel.",
      .inputs = {{"x"}},
      .attrs = depth_schema(),
      .traits = {.halves = true},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::space_to_depth_op
}  // namespace pullback
