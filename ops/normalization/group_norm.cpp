#include "ops/kit/bounded_attr.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "ops/normalization/shared/normalization.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var group_norm(Var x, Var scale, Var bias, const GroupNormOptions& options) {
  return apply_op(
      "group_norm", {x, scale, bias},
      {{"groups", options.groups}, {"layout", options.layout}, {"epsilon", options.epsilon}});
}

namespace ops::group_norm_op {
namespace {

Results expand(const Node& op) {
  const std::int64_t groups = count_attr(op, "groups");
  const Dim channels = op.input().dim(channel_axis(op));
  if (differ(channels % groups, 0)) {
    fail("{} has {} channels in layout {}, which groups = {} does not divide.", op.input(),
         channels, op.text("layout"), groups);
  }
  return {normalized_groups(op, groups, channels / groups)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 4, 3}), make.floats({4}), make.floats({4})}, {{"groups", 2}}},
      {{make.floats({2, 2, 1, 6}), make.floats({6})}, {{"groups", 3}, {"layout", "NHWC"}}},
      {{make.floats({3, 5})}, {{"groups", 1}, {"epsilon", 0.1}}},
      {{make.floats({0, 4, 3}), std::nullopt, make.floats({4})}, {{"groups", 2}}},
      {{make.floats({2, 5, 3})}, {{"groups", 2}}, "does not divide"},
      {{make.floats({2, 5, 3})}, {{"groups", 0}}, "at least 1"},
  };
}

}  // namespace

OpDef define() {
  return example_normalization({
      .name = "group_norm",
      .summary = "Standardises each group of channels of each example, then scales and shifts per "
                 "channel.",
      .attrs = {{"groups", AttrType::integer}, layout_attr()},
      .expand = expand,
      .samples = samples,
  });
}

}  // namespace ops::group_norm_op
}  // namespace pullback
