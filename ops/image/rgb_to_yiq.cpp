#include "ops/image/shared/color.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/image.hpp"

namespace pullback {

Var rgb_to_yiq(Var x, const ColorOptions& options) {
  return apply_op("rgb_to_yiq", {x}, {{"layout", options.layout}});
}

namespace ops::rgb_to_yiq_op {
namespace {

Results expand(const Node& op) { return {mix_colors(op, yiq_from_rgb)}; }

}  // namespace

OpDef define() {
  return color_op({
      .name = "rgb_to_yiq",
      .summary = "RGB pixels as YIQ.",
      .inputs = {{"x"}},
      .expand = expand,
  });
}

}  // namespace ops::rgb_to_yiq_op
}  // namespace pullback
