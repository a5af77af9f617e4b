#include "ops/image/shared/color.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var adjust_saturation(Var x, const Operand& factor, const ColorOptions& options) {
  return apply_op("adjust_saturation", {x, factor}, {{"layout", options.layout}});
}

namespace ops::adjust_saturation_op {
namespace {

Results expand(const Node& op) {
  const ColorOptions options{op.choice<Layout>("layout")};
  const auto [hue, saturation, value] = color_channels(op, rgb_to_hsv(op.input(), options));
  const Var scaled = clip(saturation * color_amount(op), 0, 1);
  return {hsv_to_rgb(concat({hue, scaled, value}, channel_axis(op)), options)};
}

}  // namespace

OpDef define() {
  return color_op({
      .name = "adjust_saturation",
      .summary = "RGB pixels with their saturation scaled, within 0 and 1.",
      .inputs = {{"x"}, {"factor"}},
      .expand = expand,
  });
}

}  // namespace ops::adjust_saturation_op
}  // namespace pullback
