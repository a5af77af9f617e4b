// The geometry of sliding windows: the one source for inference, forward and backward.
#pragma once

#include "kernels/tiling/window.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// `kernels::WindowAxis` over symbols.
struct SlidingAxis {
  Dim input, output, kernel, stride, dilation, pad_before, pad_after;

  /// From a window's first tap to its last, inclusive.
  Dim span() const { return (kernel - 1) * dilation + 1; }
};

using Sliding = std::vector<SlidingAxis>;

/// `own`, then strides, padding, pads, dilations and layout. Absent strides are the kernel's
/// extents.
std::vector<AttrSpec> window_schema(std::vector<AttrSpec> own, const Attr& default_strides);

/// `own`, then those attributes from any struct of options that has them.
template <class Options>
Attrs window_attrs(const Options& options, Attrs own) {
  own.insert(own.end(), {{"strides", options.strides.empty() ? Attr() : options.strides},
                         {"padding", options.padding},
                         {"pads", options.pads},
                         {"dilations", options.dilations},
                         {"layout", options.layout}});
  return own;
}

/// `own`, then those attributes from a node.
Attrs window_attrs_of(const Node& op, Attrs own);

/// How the node's windows slide over spatial extents `input`. Throws if they cannot.
Sliding slide_window(const Node& op, const Shape& input, const Shape& kernel,
                     bool ceil_mode = false);

/// The least spatial extents over which that many windows slide; under `same` padding, the most.
Shape covered_size(const Node& op, const Shape& windows, const Shape& kernel);

/// One field of every axis, such as `&SlidingAxis::output`.
Shape each_axis(const Sliding& window, Dim SlidingAxis::* field);

/// For a kernel, once all extents are numbers. Each position holds `depth` elements, in all images
/// together. Throws if the kernel's offsets could overflow.
kernels::Window bound_window(const Sliding& window, const Dim& depth);

}  // namespace pullback::ops
