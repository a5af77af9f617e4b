#include "ops/image/shared/color.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var rgb_to_hsv(Var x, const ColorOptions& options) {
  return apply_op("rgb_to_hsv", {x}, {{"layout", options.layout}});
}

namespace ops::rgb_to_hsv_op {
namespace {

Results expand(const Node& op) {
  const auto [r, g, b] = color_channels(op, op.input());
  const Var value = maximum(maximum(r, g), b);
  const Var chroma = value - minimum(minimum(r, g), b);
  const Var grey = equal(chroma, 0);
  const Var black = equal(value, 0);
  const Var spread = where(grey, 1, chroma);
  const Var sixths = where(equal(value, r), (g - b) / spread,
                           where(equal(value, g), (b - r) / spread + 2, (r - g) / spread + 4));
  const Var hue = where(grey, 0, where(sixths < 0, sixths + 6, sixths) / 6);
  const Var saturation = where(black, 0, chroma / where(black, 1, value));
  return {concat({hue, saturation, value}, channel_axis(op))};
}

}  // namespace

OpDef define() {
  return color_op({
      .name = "rgb_to_hsv",
      .summary = "RGB pixels as hue, saturation and value.",
      .inputs = {{"x"}},
      .expand = expand,
  });
}

}  // namespace ops::rgb_to_hsv_op
}  // namespace pullback
