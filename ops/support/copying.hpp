// For ops that only move elements.
#pragma once

#include "kernels/strided_copy.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The kernel whose result is this view of the first input.
Kernel view_copy_kernel(const Binding& op, const kernels::View& source);

/// The type of x in another shape, with its contents.
Type reshaped_type(Var x, Shape shape);

/// Whether a result of this shape is small enough to carry its contents.
bool may_have_contents(const Shape& shape);

/// The contents of x, if they and its shape are known.
std::optional<Shape> shaped_contents(Var x);

/// A scalar constant with the dtype of x. Unlike a C++ number, it leaves bool as it is.
Var scalar_like(Var x, double value);

/// Plans the filling of a view with the one element of `value`.
std::function<void(void* target)> fill_view(const Ints& shape, const kernels::View& target,
                                            const Tensor& value);

/// A list shaped to lie along one axis of a tensor of that rank.
Var along_axis(Var list, std::int64_t axis, std::int64_t rank);

/// The contents of a view of x, whose own are known.
Shape view_contents(Var x, const Ints& shape, const kernels::View& source);

/// The view that repeats a tensor of this shape in one of that rank.
kernels::View broadcast_view(Ints shape, std::int64_t rank);

/// The type of x broadcast to a shape, with its contents.
Type broadcast_type(Var x, Shape shape);

/// Completes the definition of a view of x whose shape follows from the setting `axes`.
OpDef reshaping(OpDef op);

/// The cotangents of all results, with zeros for those that have none.
std::vector<Var> cotangents_or_zeros(const Backward& op);

}  // namespace pullback::ops
