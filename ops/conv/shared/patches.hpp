// The taps of all windows side by side: [batch, channels, taps, windows...] in layout NCHW, and
// [batch, windows..., taps, channels] in NHWC.
#pragma once

#include "ops/conv/shared/window.hpp"
#include "ops/kit/spatial.hpp"

namespace pullback::ops {

/// The axis of the taps.
std::int64_t tap_axis(const Node& op, const Sliding& window);

/// The shape of the taps of such images.
Shape taps_shape(const Node& op, const Dim& batch, const Dim& channels, const Sliding& window);

/// The taps of the node's first input, with `fill` for padding.
Var gather_taps(const Node& op, const Sliding& window, double fill = 0);

/// The transpose of that: images with each tap added at its pixel.
Var scatter_taps(const Node& op, Var taps, const Sliding& window);

}  // namespace pullback::ops
