#include "ops/image/shared/color.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var adjust_contrast(Var x, const Operand& factor, const ColorOptions& options) {
  return apply_op("adjust_contrast", {x, factor}, {{"layout", options.layout}});
}

namespace ops::adjust_contrast_op {
namespace {

Results expand(const Node& op) {
  const Var average = mean(op.input(), {.axes = spatial_axes(op), .keepdims = true});
  return {average + (op.input() - average) * color_amount(op)};
}

}  // namespace

OpDef define() {
  return color_op({
      .name = "adjust_contrast",
      .summary = "Each pixel's distance from the mean of its image and channel, scaled.",
      .inputs = {{"x"}, {"factor"}},
      .expand = expand,
  });
}

}  // namespace ops::adjust_contrast_op
}  // namespace pullback
