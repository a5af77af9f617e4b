#include "io/onnx/export/operators/window.hpp"

#include <algorithm>

#include "ops/kit/op.hpp"
#include "ops/kit/permutation.hpp"

namespace pullback::onnx::exporting {

Results as_channels_first(const Call& op) {
  if (op.choice<Layout>("layout") == Layout::NCHW) return {};
  const Ints order = ops::to_channels_last(op.input().rank());
  std::vector<Var> inputs(op.inputs().begin(), op.inputs().end());
  for (Var& input : inputs) {
    if (input.exists() && input.rank() > 1) input = permute(input, ops::inverse(order));
  }
  return {permute(ops::reapply(op, inputs, {{"layout", Layout::NCHW}})[0], order)};
}

Shape pads_of(const ops::Sliding& window) {
  return then_each_axis(each_axis(window, &ops::SlidingAxis::pad_before), window,
                        &ops::SlidingAxis::pad_after);
}

Dim overhang(const ops::SlidingAxis& axis) {
  return (axis.output - 1) * axis.stride + axis.span() - axis.pad_before - axis.input;
}

Var pad_images(Var x, const Shape& pads, double value) {
  Ints axes = all_axes(x.rank());
  axes.erase(axes.begin(), axes.begin() + 2);
  return pad(x, pads, {.axes = axes, .value = value});
}

bool has_fixed_steps(const ops::Sliding& window) {
  return std::ranges::all_of(window, [](const ops::SlidingAxis& axis) {
    return axis.stride.is_constant() && axis.dilation.is_constant();
  });
}

Attributes window_attributes(const ops::Sliding& window, const Shape& pads) {
  Attributes attributes = {{"strides", to_ints(each_axis(window, &ops::SlidingAxis::stride))},
                           {"dilations", to_ints(each_axis(window, &ops::SlidingAxis::dilation))},
                           {"pads", to_ints(pads)}};
  const Shape kernel = each_axis(window, &ops::SlidingAxis::kernel);
  if (is_concrete(kernel)) attributes["kernel_shape"] = to_ints(kernel);
  return attributes;
}

Attrs explicit_window(const ops::Sliding& window, const Shape& pads, Attrs own) {
  own.insert(own.end(), {{"strides", each_axis(window, &ops::SlidingAxis::stride)},
                         {"dilations", each_axis(window, &ops::SlidingAxis::dilation)},
                         {"pads", pads}});
  return own;
}

Shape then_each_axis(Shape leading, const ops::Sliding& window, Dim ops::SlidingAxis::* field) {
  for (const ops::SlidingAxis& axis : window) leading.push_back(axis.*field);
  return leading;
}

}  // namespace pullback::onnx::exporting
