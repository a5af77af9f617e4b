// Reading images at computed positions, in ops that are differentiable in the positions too.
// Positions are at least float32, since a half type does not tell the pixels of an image apart.
#pragma once

#include "pullback/op_def.hpp"
#include "pullback/ops/image.hpp"

namespace pullback::ops {

/// The pixels that go into each point along one axis, as [points..., taps]. Index -1 is none.
struct AxisTaps {
  Var index, weight;
};

/// The attribute `mode`, linear by default.
AttrSpec interpolation_attr();

/// The centres of `count` pixels, on a scale from -1 to 1.
Var pixel_centers(Graph& graph, const Dim& count, bool align_corners, DType dtype);

/// The taps at `position`, in pixels, on an axis of that extent. `align_corners` says whether a
/// reflection is about the outer pixels' centres.
AxisTaps interpolation_taps(Var position, const Dim& extent, Interpolation mode,
                            GridPadding outside, bool align_corners = false);

/// x [batch, spatial..., channels] at some points, as [count, points..., channels]. `images`
/// [count] says which image each comes from. There are taps for each spatial axis, whose points
/// broadcast.
Var interpolate(Var x, Var images, const std::vector<AxisTaps>& axes);
/// The same for the node's first input, in the node's layout.
Var interpolate(const Node& op, Var images, const std::vector<AxisTaps>& axes);

}  // namespace pullback::ops
