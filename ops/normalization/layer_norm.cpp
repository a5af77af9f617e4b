#include "ops/kit/op.hpp"
#include "ops/normalization/shared/layer_normalization.hpp"
#include "ops/normalization/shared/normalization.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var layer_norm(Var x, Var scale, Var bias, const LayerNormOptions& options) {
  return apply_op("layer_norm", {x, scale, bias},
                  {{"axis", options.axis}, {"epsilon", options.epsilon}});
}

namespace ops::layer_norm_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  const Dim rows = element_count(subshape(x.shape(), 0, op.axis()));
  const Dim length = element_count(normalized_shape(op));
  return {scaled_and_shifted(op, standardized_rows(op, x, rows, length))};
}

}  // namespace

OpDef define() {
  return layer_normalization(
      {
          .name = "layer_norm",
          .summary = "Standardises x over the axes from `axis` on, then scales and shifts it.",
          .expand = expand,
      },
      /*centered=*/true);
}

}  // namespace ops::layer_norm_op
}  // namespace pullback
