#include "ops/conv/shared/patches.hpp"
#include "ops/kit/infinity.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/conv.hpp"

namespace pullback {

Var dilation2d(Var x, Var w, const DilationOptions& options) {
  return apply_op("dilation2d", {x, w}, ops::window_attrs(options, {}));
}

namespace ops::dilation2d_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input(0), w = op.input(1);
  if (x.rank() != 4 || w.rank() != 3) fail("x is {} and w is {}, but need 4 and 3 axes.", x, w);
  const SpatialShape image = split_spatial(op), filter = split_spatial(op, unsqueeze(w, 0));
  if (differ(image.channels, filter.channels))
    fail("x is {} and w is {}, but they must have the same channels.", x, w);
  const Sliding window = slide_window(op, image.size, filter.size);
  Shape along_taps = join_spatial(op, {1, filter.channels, {1, 1}});
  const std::int64_t taps = tap_axis(op, window);
  along_taps.insert(along_taps.begin() + taps, element_count(filter.size));
  return {max(gather_taps(op, window, -infinity) + reshape(w, along_taps), taps)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({1, 2, 4, 3}), make.floats({2, 2, 2})}, {{"padding", "same"}}},
      {{make.floats({2, 5, 3, 2}), make.floats({2, 1, 2})},
       {{"layout", "NHWC"}, {"strides", 2}, {"dilations", 2}, {"pads", Ints{1, 0}}}},
      {{make.floats({0, 1, 2, 2}), make.floats({1, 2, 2})}},
      {{make.floats({1, 2, 3, 3}), make.floats({3, 2, 2})}, {}, "the same channels"},
      {{make.floats({1, 2, 3}), make.floats({2, 2})}, {}, "4 and 3 axes"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "dilation2d",
      .summary = "Greyscale dilation: the maximum of x + w over each window, channel by channel.",
      .inputs = {{"x"}, {"w"}},
      .domain = Domain::floating,
      .attrs = window_schema({}, 1),
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::dilation2d_op
}  // namespace pullback
