#include "ops/image/shared/color.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var rgb_to_yuv(Var x, const ColorOptions& options) {
  return apply_op("rgb_to_yuv", {x}, {{"layout", options.layout}});
}

namespace ops::rgb_to_yuv_op {
namespace {

Results expand(const Node& op) { return {mix_colors(op, yuv_from_rgb)}; }

}  // namespace

OpDef define() {
  return color_op({
      .name = "rgb_to_yuv",
      .summary = "RGB pixels as YUV.",
      .inputs = {{"x"}},
      .expand = expand,
  });
}

}  // namespace ops::rgb_to_yuv_op
}  // namespace pullback
