// What convolution and pooling share. ONNX has them channels-first, with numbers as attributes.
#pragma once

#include "io/onnx/export/call.hpp"
#include "ops/conv/shared/window.hpp"

namespace pullback::onnx::exporting {

/// A channels-last node as the channels-first one between permutes; nothing for any other.
Results as_channels_first(const Call& op);

/// The exporter of an op with the attribute `layout`, from one for NCHW.
template <Results (*Build)(const Call&)>
Results in_either_layout(const Call& op) {
  Results permuted = as_channels_first(op);
  return permuted.empty() ? Build(op) : permuted;
}

/// All befores, then all afters.
Shape pads_of(const ops::Sliding& window);

/// How far the last window reaches past the input; negative if it stops short.
Dim overhang(const ops::SlidingAxis& axis);

/// x with that padding on its spatial axes.
Var pad_images(Var x, const Shape& pads, double value = 0);

/// Whether strides and dilations are numbers; and those, with these pads, as ONNX's attributes.
bool has_fixed_steps(const ops::Sliding& window);
Attributes window_attributes(const ops::Sliding& window, const Shape& pads);

/// `own`, then the same as the attributes of our ops.
Attrs explicit_window(const ops::Sliding& window, const Shape& pads, Attrs own = {});

/// `leading`, then one field of every axis.
Shape then_each_axis(Shape leading, const ops::Sliding& window, Dim ops::SlidingAxis::* field);

}  // namespace pullback::onnx::exporting
