#include "ops/image/shared/color.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var hsv_to_rgb(Var x, const ColorOptions& options) {
  return apply_op("hsv_to_rgb", {x}, {{"layout", options.layout}});
}

namespace ops::hsv_to_rgb_op {
namespace {

// Each channel is the same trapezoid around the circle of hues, at its own phase.
Results expand(const Node& op) {
  const auto [hue, saturation, value] = color_channels(op, op.input());
  const Var phases = op.graph().constant(Tensor::from<double>({3}, {5, 3, 1}).cast(hue.dtype()));
  const Var k = mod(6 * hue + per_channel(op, phases), 6);
  return {value - value * saturation * clip(minimum(k, 4 - k), 0, 1)};
}

}  // namespace

OpDef define() {
  return color_op({
      .name = "hsv_to_rgb",
      .summary = "Hue, saturation and value as RGB pixels.",
      .inputs = {{"x"}},
      .expand = expand,
  });
}

}  // namespace ops::hsv_to_rgb_op
}  // namespace pullback
