#include "ops/conv/shared/convolution.hpp"
#include "ops/kit/channels.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/conv.hpp"

namespace pullback {

Var conv_transpose(Var x, Var w, const ConvTransposeOptions& options) {
  const Attrs own = {{"groups", options.groups},
                     {"output_padding", options.output_padding},
                     {"size", options.size}};
  return apply_op("conv_transpose", {x, w, options.bias}, ops::window_attrs(options, own));
}

namespace ops::conv_transpose_op {
namespace {

// The spatial extents of the result: those of a convolution's input whose output has those of x.
Shape result_size(const Node& op, const SpatialShape& x, const SpatialShape& w) {
  const Shape extra =
      per_spatial_axis(op.dims("output_padding"), "output_padding", x.size.size(), 0);
  Shape size = op.has("size") ? size_attr(op) : covered_size(op, x.size, w.size);
  for (std::size_t i = 0; i < size.size(); ++i) {
    if (op.has("size") && extra[i] != 0) fail("give either size or output_padding.");
    size[i] = size[i] + extra[i];
    if (is_less(size[i], 0) == Truth::yes)
      fail("pads = {} crop more than there is.", op.dims("pads"));
  }
  const Shape windows = each_axis(slide_window(op, size, w.size), &SlidingAxis::output);
  if (differ(windows, x.size)) {
    fail(
        "a result of size {} has {} windows, but x has {} pixels. The size may exceed the smallest "
        "that fits by less than the stride.",
        size, windows, x.size);
  }
  return size;
}

Results expand(const Node& op) {
  const SpatialShape x = split_spatial(op, 0);
  const SpatialShape w = split_spatial(op, 1);
  if (x.size.size() != w.size.size() || differ(x.channels, w.batch)) {
    fail("x is {} in layout {}, so w needs rank {} and a first extent of {}, but is {}.",
         op.input(0), op.text("layout"), op.input(0).rank(), x.channels, op.input(1));
  }
  const Var y = conv_backward_input_like(op, op.input(0), op.input(1), result_size(op, x, w));
  if (!op.input(2).exists()) return {y};
  require_shape(op.input(2), "bias", {split_spatial(op, y).channels});
  return {y + per_channel(op, op.input(2))};
}

Samples samples(Sampler& make) {
  const Tensor x = make.floats({2, 2, 3});
  const Tensor w = make.floats({2, 3, 3});
  return {
      {{x, w, make.floats({3})}, {{"strides", 2}, {"pads", Ints{1, 0}}, {"output_padding", 1}}},
      {{x, w, make.floats({6})}, {{"groups", 2}, {"dilations", 2}}},
      {{x, w}, {{"strides", 2}, {"padding", "same_lower"}, {"size", 5}}},
      {{make.floats({1, 2, 3, 2}), make.floats({2, 3, 1, 1})},
       {{"strides", 2}, {"padding", "same"}, {"layout", "NHWC"}}},
      {{make.floats({0, 2, 3}), w}},
      {{x, make.floats({3, 2, 3})}, {}, "a first extent of 2"},
      {{x, w, make.floats({2})}, {}, "must have shape [3]"},
      {{x, w}, {{"output_padding", 1}}, "by less than the stride"},
      {{x, w}, {{"pads", 3}}, "crop more than there is"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "conv_transpose",
      .summary = "The transpose of conv as a linear map, plus a bias for each channel.",
      .inputs = {{"x"}, {"w"}, {"bias", Role::value, Arity::optional}},
      .domain = Domain::floating,
      .attrs =
          conv_schema({{"output_padding", AttrType::dims, 0}, {"size", AttrType::dims, Attr()}}),
      .expand = expand,
      .samples = samples,
  };
}

}  // namespace ops::conv_transpose_op
}  // namespace pullback
