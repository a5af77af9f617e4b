#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "ops/normalization/shared/normalization.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var instance_norm(Var x, Var scale, Var bias, const InstanceNormOptions& options) {
  return apply_op("instance_norm", {x, scale, bias},
                  {{"layout", options.layout}, {"epsilon", options.epsilon}});
}

namespace ops::instance_norm_op {
namespace {

Results expand(const Node& op) {
  require_min_rank(op.input(), "x", 3);
  return {normalized_groups(op, op.input().dim(channel_axis(op)), 1)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 5}), make.floats({3}), make.floats({3})}},
      {{make.floats({2, 2, 3, 2})}, {{"layout", "NHWC"}, {"epsilon", 0.1}}},
      {{make.floats({0, 2, 3})}},
      {{make.floats({2, 3})}, {}, "a rank of at least 3"},
      {{make.floats({2, 3, 5}), make.floats({5})}, {}, "or use layout NHWC"},
  };
}

}  // namespace

OpDef define() {
  return example_normalization({
      .name = "instance_norm",
      .summary = "Standardises each channel of each example, then scales and shifts it.",
      .attrs = {layout_attr()},
      .expand = expand,
      .samples = samples,
  });
}

}  // namespace ops::instance_norm_op
}  // namespace pullback
