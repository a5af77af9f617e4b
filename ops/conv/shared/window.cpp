#include "ops/conv/shared/window.hpp"

#include <algorithm>

#include "ops/kit/op.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/ops/conv.hpp"

namespace pullback::ops {
namespace {

bool pads_to_same(const Node& op) {
  const auto padding = op.choice<Padding>("padding");
  return padding == Padding::same || padding == Padding::same_lower;
}

// All befores, then all afters.
Shape given_pads(const Node& op, std::size_t axes) {
  Shape pads = op.dims("pads");
  if (op.choice<Padding>("padding") != Padding::explicit_pads &&
      std::ranges::any_of(pads, [](const Dim& pad) { return pad != 0; })) {
    fail("padding = {} decides the pads, so leave out pads = {}, or use padding = explicit.",
         op.text("padding"), pads);
  }
  if (pads.size() == axes) {
    pads.insert(pads.end(), op.dims("pads").begin(), op.dims("pads").end());
  } else if (pads.size() != 1 && pads.size() != 2 * axes) {
    fail(
        "pads = {} has {} entries. Give one for all, one for each of the {} spatial axes, or all "
        "befores and then all afters.",
        pads, pads.size(), axes);
  }
  return per_spatial_axis(pads, "pads", 2 * axes, 0);
}

// What the attributes say of each axis, whatever its input.
Sliding given_window(const Node& op, std::size_t axes, const Shape& kernel) {
  const Shape extents = per_spatial_axis(kernel, "kernel", axes, 1);
  const Shape strides =
      op.has("strides") ? per_spatial_axis(op.dims("strides"), "strides", axes, 1) : extents;
  const Shape dilations = per_spatial_axis(op.dims("dilations"), "dilations", axes, 1);
  const Shape pads = given_pads(op, axes);
  Sliding window;
  for (std::size_t i = 0; i < axes; ++i) {
    window.push_back({0, 0, extents[i], strides[i], dilations[i], pads[i], pads[axes + i]});
  }
  return window;
}

}  // namespace

std::vector<AttrSpec> window_schema(std::vector<AttrSpec> own, const Attr& default_strides) {
  own.insert(own.end(),
             {{"strides", AttrType::dims, default_strides},
              {"padding", AttrType::text, "explicit", {"explicit", "same", "same_lower", "valid"}},
              {"pads", AttrType::dims, 0},
              {"dilations", AttrType::dims, 1},
              layout_attr()});
  return own;
}

Attrs window_attrs_of(const Node& op, Attrs own) {
  for (const AttrSpec& spec : window_schema({}, {}))
    own.emplace_back(spec.name, op.attr(spec.name));
  return own;
}

Sliding slide_window(const Node& op, const Shape& input, const Shape& kernel, bool ceil_mode) {
  Sliding window = given_window(op, input.size(), kernel);
  for (std::size_t i = 0; i < window.size(); ++i) {
    SlidingAxis& axis = window[i];
    axis.input = input[i];
    if (pads_to_same(op)) {
      axis.output = (axis.input + axis.stride - 1) / axis.stride;
      const Dim total = max((axis.output - 1) * axis.stride + axis.span() - axis.input, 0);
      axis.pad_before = (op.choice<Padding>("padding") == Padding::same ? total : total + 1) / 2;
      axis.pad_after = total - axis.pad_before;
      continue;
    }
    // How far beyond the input's end the last window may start.
    Dim slack = axis.pad_after - axis.span();
    if (ceil_mode) slack = min(slack + axis.stride - 1, -1);
    axis.output = (axis.pad_before + axis.input + slack) / axis.stride + 1;
    if (is_less(axis.output, 1) == Truth::yes) {
      fail(
          "a window spans {} positions of spatial axis {}, which has only {} with its padding. "
          "Use a smaller kernel or more padding, or check that the layout is {}.",
          axis.span(), i, axis.pad_before + axis.input + axis.pad_after, op.text("layout"));
    }
  }
  return window;
}

Shape covered_size(const Node& op, const Shape& windows, const Shape& kernel) {
  Shape size;
  for (const SlidingAxis& axis : given_window(op, windows.size(), kernel)) {
    const Dim strided = windows[size.size()] * axis.stride;
    size.push_back(pads_to_same(op)
                       ? strided
                       : strided - axis.stride + axis.span() - axis.pad_before - axis.pad_after);
  }
  return size;
}

Shape each_axis(const Sliding& window, Dim SlidingAxis::* field) {
  Shape values;
  for (const SlidingAxis& axis : window) values.push_back(axis.*field);
  return values;
}

kernels::Window bound_window(const Sliding& window, const Dim& depth) {
  // Kernels step over the padding, and up to a stride or a dilation beyond it.
  constexpr double most_elements = 0x1p56;
  auto elements = static_cast<double>(max(depth, 1).value());
  kernels::Window bound;
  for (const SlidingAxis& axis : window) {
    const Dim reach = axis.pad_before + axis.input + axis.pad_after + axis.stride + axis.dilation;
    elements *= static_cast<double>(reach.value());
    if (elements > most_elements) {
      fail(
          "with pads {} and {}, stride {} and dilation {}, an extent of {} is too large to "
          "address.",
          axis.pad_before, axis.pad_after, axis.stride, axis.dilation, axis.input);
    }
    bound.push_back({axis.input.value(), axis.output.value(), axis.kernel.value(),
                     axis.stride.value(), axis.dilation.value(), axis.pad_before.value(),
                     axis.pad_after.value()});
  }
  return bound;
}

}  // namespace pullback::ops
