#include "ops/conv/shared/convolution.hpp"

#include "ops/kit/op.hpp"

namespace pullback::ops {

std::vector<AttrSpec> conv_schema(std::vector<AttrSpec> own) {
  own.push_back({"groups", AttrType::dim, 1});
  return window_schema(std::move(own), 1);
}

Dim conv_groups(const Node& op) {
  const Dim& groups = op.dim("groups");
  if (is_less(groups, 1) == Truth::yes) fail("groups is {}, but must be at least 1.", groups);
  return groups;
}

Shape conv_result_shape(const Node& op, const SpatialShape& x, const SpatialShape& w) {
  const Dim groups = conv_groups(op);
  if (x.size.size() != w.size.size()) {
    fail("the input has shape {} and the weights {}, but their ranks must agree.",
         join_spatial(op, x), join_spatial(op, w));
  }
  if (differ(x.channels, w.channels * groups)) {
    fail(
        "in layout {}, an input of shape {} has {} channels, but weights of shape {} with groups "
        "= {} take {}. Weights are {}.",
        op.text("layout"), join_spatial(op, x), x.channels, join_spatial(op, w), groups,
        w.channels * groups,
        op.choice<Layout>("layout") == Layout::NCHW ? "[out, in / groups, kernel...]"
                                                    : "[out, kernel..., in / groups]");
  }
  if (differ(w.batch % groups, 0)) {
    fail("groups = {} does not divide the first extent of weights of shape {}.", groups,
         join_spatial(op, w));
  }
  const Sliding window = slide_window(op, x.size, w.size);
  return join_spatial(op, {x.batch, w.batch, each_axis(window, &SlidingAxis::output)});
}

kernels::ConvShape bound_conv(const Node& op, const SpatialShape& x, const SpatialShape& w) {
  return {x.batch.value(), x.channels.value(), w.batch.value(), conv_groups(op).value(),
          bound_window(slide_window(op, x.size, w.size), x.batch * max(x.channels, w.batch))};
}

double conv_flops(const kernels::ConvShape& shape) {
  std::int64_t results = shape.batch * shape.output_channels;
  for (const kernels::WindowAxis& axis : shape.window) results *= axis.output;
  const std::int64_t terms = kernels::tap_count(shape) * shape.input_channels / shape.groups;
  return 2 * static_cast<double>(results) * static_cast<double>(terms);
}

Var conv_like(const Node& op, Var x, Var w) {
  return apply_op("conv", {x, w}, window_attrs_of(op, {{"groups", op.attr("groups")}}));
}

Var conv_backward_input_like(const Node& op, Var dy, Var w, const Shape& size) {
  return apply_op("conv_backward_input", {dy, w},
                  window_attrs_of(op, {{"groups", op.attr("groups")}, {"size", size}}));
}

Var conv_backward_weights_like(const Node& op, Var dy, Var x, const Shape& kernel) {
  return apply_op("conv_backward_weights", {dy, x},
                  window_attrs_of(op, {{"groups", op.attr("groups")}, {"kernel", kernel}}));
}

Results with_more_channels(const Batching& op, std::size_t input, const Seam& from,
                           const Seam& to) {
  std::vector<Var> inputs = {op.input(0), op.input(1)};
  inputs[input] = join_examples(op.examples(input), from);
  return {split_examples(reapply(op, inputs)[0], to, op.count(), op.output().shape())};
}

// A convolution needs a group even if there is no example.
Results with_more_groups(const Batching& op, const Ints& input_axes, std::int64_t result_axis) {
  const Dim count = max(op.count(), 1);
  std::vector<Var> inputs;
  for (std::size_t i = 0; i < input_axes.size(); ++i) {
    const Var stack = pad(op.examples(i), {0, count - op.count()}, {.axes = 0});
    inputs.push_back(join_examples(stack, {input_axes[i]}));
  }
  const Var joined = reapply(op, inputs, {{"groups", count * conv_groups(op)}})[0];
  return {
      narrow(split_examples(joined, {result_axis}, count, op.output().shape()), 0, 0, op.count())};
}

Attrs depthwise_attrs(const ConvOptions& options) {
  if (options.groups != 1) {
    fail(
        "a depthwise convolution has one group per channel, so leave out groups = {}, or use conv.",
        options.groups);
  }
  return window_attrs(options, {});
}

std::vector<ConvExample> conv_examples() {
  const Attrs strided = {{"strides", Ints{2, 1}}, {"pads", Ints{1, 0, 0, 2}}};
  const Attrs grouped = {{"groups", 2}, {"dilations", 2}, {"pads", 1}};
  const Attrs same = {{"padding", "same"}, {"strides", 2}, {"layout", "NHWC"}};
  const Attrs depthwise = {{"padding", "same_lower"}, {"groups", 3}, {"layout", "NHWC"}};
  return {
      {{2, 2, 4, 3}, {3, 2, 2, 3}, {2, 3, 2, 3}, strided, {4, 3}, {2, 3}},
      {{2, 4, 5}, {2, 2, 3}, {2, 2, 3}, grouped, {5}, {3}},
      {{1, 4, 3, 2}, {3, 3, 2, 2}, {1, 2, 2, 3}, same, {4, 3}, {3, 2}},
      {{1, 3, 2, 3}, {3, 2, 2, 1}, {1, 3, 2, 3}, depthwise, {3, 2}, {2, 2}},
      {{1, 1, 3, 2, 3},
       {2, 1, 2, 1, 2},
       {1, 2, 2, 2, 2},
       {{"padding", "valid"}},
       {3, 2, 3},
       {2, 1, 2}},
      {{0, 2, 3}, {3, 2, 2}, {0, 3, 2}, {}, {3}, {2}},
      {{2, 0, 3}, {3, 0, 2}, {2, 3, 2}, {}, {3}, {2}},
  };
}

}  // namespace pullback::ops
