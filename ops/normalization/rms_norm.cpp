#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/scaling.hpp"
#include "ops/normalization/shared/layer_normalization.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var rms_norm(Var x, Var scale, Var bias, const LayerNormOptions& options) {
  return apply_op("rms_norm", {x, scale, bias},
                  {{"axis", options.axis}, {"epsilon", options.epsilon}});
}

namespace ops::rms_norm_op {
namespace {

Results expand(const Node& op) {
  // A half type could not hold the squares.
  const Var x = at_least_float32(op.input());
  const Var y = standardize(x, normalized_axes(op), op.number("epsilon"), false).z;
  return {scaled_and_shifted(op, cast(y, op.input().dtype()))};
}

}  // namespace

OpDef define() {
  return layer_normalization(
      {
          .name = "rms_norm",
          .summary =
              "Divides x by its root mean square over the axes from `axis` on, then scales and "
              "shifts it.",
          .expand = expand,
      },
      /*centered=*/false);
}

}  // namespace ops::rms_norm_op
}  // namespace pullback
