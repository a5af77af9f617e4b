// Tensors with a batch axis, a channel axis and spatial axes, in the layout that a node's attribute
// `layout` names. Convolution weights count too, with their output channels as the batch.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

struct SpatialShape {
  Dim batch;
  Dim channels;
  Shape size;
};

/// The shape of one of the node's inputs, by role. Throws if it has no spatial axis.
SpatialShape split_spatial(const Node& op, std::size_t input = 0);

/// The same extents in the order of the node's layout.
Shape join_spatial(const Node& op, const SpatialShape& shape);

/// The spatial axes of the node's first input.
Ints spatial_axes(const Node& op);

/// `values`, which the op calls `name`, with one entry for each of `axes` spatial axes. A single
/// value stands for all. Throws if one is below `least`.
Shape per_spatial_axis(const Shape& values, std::string_view name, std::size_t axes,
                       std::int64_t least);

/// x, which is in the node's layout, as NHWC; and back.
Var as_channels_last(const Node& op, Var x);
Var from_channels_last(const Node& op, Var x);

/// The rule that turns an NCHW node into an NHWC node between permutes, which then cancel against
/// those of its neighbours. Vectors, such as a bias, stay as they are.
Results lower_to_channels_last(const Node& op);

}  // namespace pullback::ops
