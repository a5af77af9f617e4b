#include "ops/image/shared/color.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var adjust_hue(Var x, const Operand& delta, const ColorOptions& options) {
  return apply_op("adjust_hue", {x, delta}, {{"layout", options.layout}});
}

namespace ops::adjust_hue_op {
namespace {

Results expand(const Node& op) {
  const ColorOptions options{op.choice<Layout>("layout")};
  const auto [hue, saturation, value] = color_channels(op, rgb_to_hsv(op.input(), options));
  const Var turned = hue + color_amount(op);
  return {hsv_to_rgb(concat({turned, saturation, value}, channel_axis(op)), options)};
}

}  // namespace

OpDef define() {
  return color_op({
      .name = "adjust_hue",
      .summary = "RGB pixels with their hue turned by delta full turns.",
      .inputs = {{"x"}, {"delta"}},
      .expand = expand,
  });
}

}  // namespace ops::adjust_hue_op
}  // namespace pullback
