#include "ops/image/shared/color.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var rgb_to_grayscale(Var x, const ColorOptions& options) {
  return apply_op("rgb_to_grayscale", {x}, {{"layout", options.layout}});
}

namespace ops::rgb_to_grayscale_op {
namespace {

Results expand(const Node& op) { return {mix_colors(op, {&luma_from_rgb, 1})}; }

}  // namespace

OpDef define() {
  return color_op({
      .name = "rgb_to_grayscale",
      .summary = "The luma of RGB pixels, 0.299 R + 0.587 G + 0.114 B, as one channel.",
      .inputs = {{"x"}},
      .expand = expand,
  });
}

}  // namespace ops::rgb_to_grayscale_op
}  // namespace pullback
