#include "ops/image/shared/color.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var yuv_to_rgb(Var x, const ColorOptions& options) {
  return apply_op("yuv_to_rgb", {x}, {{"layout", options.layout}});
}

namespace ops::yuv_to_rgb_op {
namespace {

Results expand(const Node& op) { return {mix_colors(op, inverse(yuv_from_rgb))}; }

}  // namespace

OpDef define() {
  return color_op({
      .name = "yuv_to_rgb",
      .summary = "YUV pixels as RGB.",
      .inputs = {{"x"}},
      .expand = expand,
  });
}

}  // namespace ops::yuv_to_rgb_op
}  // namespace pullback
