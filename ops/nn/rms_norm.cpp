#include "ops/support/bounded_attr.hpp"
#include "ops/support/normalization.hpp"
#include "ops/support/op.hpp"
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
  const Var x = cast(op.input(), promote(op.input().dtype(), float32));
  Ints axes = all_axes(x.rank());
  axes.erase(axes.begin(), axes.begin() + op.axis());
  const Var power = mean(square(x), {.axes = axes, .keepdims = true});
  const Var y = x * rsqrt(power + non_negative_attr(op, "epsilon"));
  return {scaled_and_shifted(op, cast(y, op.input().dtype()))};
}

}  // namespace

OpDef define() {
  return example_normalization({
      .name = "rms_norm",
      .summary = "Divides x by its root mean square over the axes from `axis` on, then scales and "
                 "shifts it.",
      .attrs = {{"axis", AttrType::integer, -1}},
      .expand = expand,
      .samples = trailing_axes_samples,
  });
}

}  // namespace ops::rms_norm_op
}  // namespace pullback
