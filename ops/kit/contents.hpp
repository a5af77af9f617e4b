// Carries the elements of small integer tensors, such as shapes, through ops that move them.
#pragma once

#include "kernels/movement/strided_copy.hpp"
#include "pullback/graph.hpp"

namespace pullback::ops {

/// Whether a result of this shape is small enough to carry its contents.
bool may_have_contents(const Shape& shape);

/// The contents of x, if they and its shape are known.
std::optional<Shape> shaped_contents(Var x);

/// The type of x in another shape, with its contents.
Type reshaped_type(Var x, Shape shape);

/// The contents of a view of x, whose own are known.
Shape view_contents(Var x, const Ints& shape, const kernels::View& source);

/// The type of x broadcast to a shape, with its contents.
Type broadcast_type(Var x, Shape shape);

}  // namespace pullback::ops
