#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var depthwise_conv(Var x, Var w, const ConvOptions& options) {
  return apply_op("depthwise_conv", {x, w, options.bias}, ops::depthwise_attrs(options));
}

namespace ops::depthwise_conv_op {
namespace {

Results expand(const Node& op) {
  const Dim channels = split_spatial(op, 0).channels;
  const SpatialShape w = split_spatial(op, 1);
  if (channels == 0 || differ(w.channels, 1) || differ(w.batch % channels, 0)) {
    fail(
        "x has {} channels in layout {}, so w needs a multiple of that many filters of one channel "
        "each, but is {}.",
        channels, op.text("layout"), op.input(1));
  }
  return {apply_op("conv", op.inputs(), window_attrs_of(op, {{"groups", channels}}))};
}

Samples samples(Sampler& make) {
  return {
      {{make.floats({2, 2, 3, 3}), make.floats({4, 1, 2, 2}), make.floats({4})}},
      {{make.floats({1, 5, 3}), make.floats({3, 3, 1})},
       {{"pads", 1}, {"strides", 2}, {"layout", "NHWC"}}},
      {{make.floats({0, 2, 3}), make.floats({2, 1, 2})}},
      {{make.floats({1, 2, 3}), make.floats({2, 2, 2})}, {}, "filters of one channel each"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "depthwise_conv",
      .summary = "A convolution in which each channel has filters of its own.",
      .inputs = {{"x"}, {"w"}, {"bias", Role::value, Arity::optional}},
      .domain = Domain::floating,
      .attrs = window_schema({}, 1),
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::depthwise_conv_op
}  // namespace pullback
