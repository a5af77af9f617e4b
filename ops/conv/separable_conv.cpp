#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Var separable_conv(Var x, Var depthwise, Var pointwise, const ConvOptions& options) {
  return apply_op("separable_conv", {x, depthwise, pointwise, options.bias},
                  ops::depthwise_attrs(options));
}

namespace ops::separable_conv_op {
namespace {

Results expand(const Node& op) {
  const Var filtered = apply_op("depthwise_conv", {op.input(0), op.input(1)}, op.attrs());
  const SpatialShape mixing = split_spatial(op, filtered);
  require_shape(op.input(2), "pointwise",
                join_spatial(op, {split_spatial(op, 2).batch, mixing.channels,
                                  Shape(mixing.size.size(), 1)}));
  return {
      conv(filtered, op.input(2), {.bias = op.input(3), .layout = op.choice<Layout>("layout")})};
}

Samples samples(Sampler& make) {
  const Tensor x = make.floats({2, 2, 5});
  const Tensor depthwise = make.floats({4, 1, 2});
  return {
      {{x, depthwise, make.floats({3, 4, 1}), make.floats({3})}, {{"strides", 2}}},
      {{make.floats({1, 3, 2, 2}), make.floats({2, 2, 2, 1}), make.floats({3, 1, 1, 2})},
       {{"padding", "same"}, {"layout", "NHWC"}}},
      {{x, depthwise, make.floats({3, 4, 2})}, {}, "must have shape [3, 4, 1]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "separable_conv",
      .summary = "A depthwise convolution, then one that mixes the channels of each pixel.",
      .inputs = {{"x"}, {"depthwise"}, {"pointwise"}, {"bias", Role::value, Arity::optional}},
      .domain = Domain::floating,
      .attrs = window_schema({}, 1),
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::separable_conv_op
}  // namespace pullback
