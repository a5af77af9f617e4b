#include "ops/conv/shared/patches.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var extract_patches(Var x, const PatchOptions& options) {
  return apply_op("extract_patches", {x}, ops::window_attrs(options, {{"kernel", options.kernel}}));
}

namespace ops::extract_patches_op {
namespace {

Results expand(const Node& op) {
  const SpatialShape x = split_spatial(op);
  const Sliding window = slide_window(op, x.size, op.dims("kernel"));
  const Var taps = gather_taps(op, window);
  const Dim channels = x.channels * taps.dim(tap_axis(op, window));
  return {reshape(taps,
                  join_spatial(op, {x.batch, channels, each_axis(window, &SlidingAxis::output)}))};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({1, 2, 3, 4})}, {{"kernel", 2}, {"strides", Ints{1, 2}}, {"pads", Ints{1, 0}}}},
      {{make.floats({2, 4, 2})},
       {{"kernel", 2}, {"dilations", 2}, {"padding", "same"}, {"layout", "NHWC"}}},
      {{make.integers({1, 1, 4}, 0, 99, uint8)}, {{"kernel", 3}}},
      {{make.floats({0, 2, 3})}, {{"kernel", 2}}},
      {{make.floats({1, 2, 3})}, {{"kernel", 4}}, "a window spans 4 positions"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "extract_patches",
      .summary = "im2col: each window of x as the channels of one pixel.",
      .inputs = {{"x"}},
      .attrs = window_schema({{"kernel", AttrType::dims}}, 1),
      .axes = {Carried::first},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::extract_patches_op
}  // namespace pullback
