// What a convolution shares with its two gradients. The three are the partial derivatives of one
// trilinear form, <dy, conv(x, w)>, so the gradients of each are the other two.
#pragma once

#include "kernels/conv/conv.hpp"
#include "ops/conv/shared/window.hpp"
#include "ops/kit/mapped_axes.hpp"
#include "ops/kit/spatial.hpp"
#include "pullback/ops/conv.hpp"

namespace pullback::ops {

/// `own`, then groups and the window's attributes.
std::vector<AttrSpec> conv_schema(std::vector<AttrSpec> own = {});

/// The node's attribute `groups`, checked.
Dim conv_groups(const Node& op);

/// The shape of the forward result for operands of these shapes. Throws if they do not fit.
Shape conv_result_shape(const Node& op, const SpatialShape& x, const SpatialShape& w);

/// The forward convolution as its three kernels take it.
kernels::ConvShape bound_conv(const Node& op, const SpatialShape& x, const SpatialShape& w);

/// The floating-point operations of any of the three, done directly.
double conv_flops(const kernels::ConvShape& shape);

/// The three ops, with the node's attributes. `size` and `kernel` are spatial extents of results.
Var conv_like(const Node& op, Var x, Var w);
Var conv_backward_input_like(const Node& op, Var dy, Var w, const Shape& size);
Var conv_backward_weights_like(const Node& op, Var dy, Var x, const Shape& kernel);

/// For vmap rules. If one of the two inputs is mapped, its examples are more channels of it and of
/// the result. If both are, they are more groups, along these axes.
Results with_more_channels(const Batching& op, std::size_t input, const Seam& from, const Seam& to);
Results with_more_groups(const Batching& op, const Ints& input_axes, std::int64_t result_axis);

/// The attributes of a depthwise convolution. Throws if the options name groups.
Attrs depthwise_attrs(const ConvOptions& options);

/// A forward convolution for samples, with the shapes of all three tensors.
struct ConvExample {
  Ints x, w, y;
  Attrs attrs;
  /// The spatial extents of x and w.
  Ints size, kernel;
};

/// One to three axes, both layouts, each attribute, and empty operands.
std::vector<ConvExample> conv_examples();

}  // namespace pullback::ops
