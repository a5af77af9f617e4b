#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback {

Var prelu(Var x, Var slope, const PreluOptions& options) {
  return apply_op("prelu", {x, slope}, {{"layout", options.layout}});
}

namespace ops::prelu_op {
namespace {

Results expand(const Node& op) {
  const Var x = op.input();
  Var slope = op.input(1);
  if (slope.rank() == 1 && x.rank() > 1) {
    if (differ(slope.dim(0), 1)) require_channel_vectors(op, 1);
    slope = per_channel(op, slope);
  }
  require_broadcasts_to(slope, "slope", x.shape());
  return {x * where(0 < x, 1, slope)};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 3, 4}), make.floats({3})}},
      {{make.floats({2, 3, 4}), make.floats({4})}, {{"layout", "NHWC"}}},
      {{make.floats({2, 3, 4}), make.floats({3, 1})}},
      {{make.floats({2, 3}), make.floats({1})}},
      {{make.floats({}), make.floats({})}},
      {{make.floats({0, 3}), make.floats({3})}},
      {{make.floats({2, 3, 4}), make.floats({4})}, {}, "or use layout NHWC"},
      {{make.floats({3}), make.floats({2, 3})}, {}, "does not broadcast"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "prelu",
      .summary = "x where it is positive, else slope * x. A vector has one slope per channel.",
      .inputs = {{"x"}, {"slope"}},
      .domain = Domain::floating,
      .attrs = {layout_attr()},
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::prelu_op
}  // namespace pullback
