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

/// The same for any variable in the node's layout that has a spatial axis.
SpatialShape split_spatial(const Node& op, Var x);

/// The same extents in the order of the node's layout.
Shape join_spatial(const Node& op, const SpatialShape& shape);

/// The spatial axes of the node's first input.
Ints spatial_axes(const Node& op);

/// Throws unless the list `name` has one entry, or one for each of `axes` spatial axes.
void require_one_per_axis(std::size_t entries, std::string_view name, std::size_t axes);

/// `values`, which the op calls `name`, with one entry for each of `axes` spatial axes. A single
/// value stands for all. Throws if one is below `least`.
Shape per_spatial_axis(const Shape& values, std::string_view name, std::size_t axes,
                       std::int64_t least);

/// `own`, then `size`, the spatial extents of the result, and `layout`.
std::vector<AttrSpec> size_schema(std::vector<AttrSpec> own = {});

/// The node's attribute `size`, with an entry for each spatial axis of its first input.
Shape size_attr(const Node& op, std::int64_t least = 0);

/// x, which is in the node's layout, with its spatial axes as one; and that axis.
Var flatten_space(const Node& op, Var x);
std::int64_t first_spatial_axis(const Node& op);

/// x, which is in the node's layout, as NHWC; and back.
Var as_channels_last(const Node& op, Var x);
Var from_channels_last(const Node& op, Var x);

/// The rule that turns an NCHW node into an NHWC node between permutes, which then cancel against
/// those of its neighbours. Vectors, such as a bias, stay as they are.
Results lower_to_channels_last(const Node& op);

}  // namespace pullback::ops
