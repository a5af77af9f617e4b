// For ops that only move elements.
#pragma once

#include "kernels/movement/strided_copy.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The kernel whose result is this view of the first input.
Kernel view_copy_kernel(const Binding& op, const kernels::View& source);

/// A scalar constant with the dtype of x. Unlike a C++ number, it leaves bool as it is.
Var scalar_like(Var x, double value);

/// Plans the filling of a view with the one element of `value`.
std::function<void(void* target)> fill_view(const Ints& shape, const kernels::View& target,
                                            const Tensor& value);

/// A list shaped to lie along one axis of a tensor of that rank.
Var along_axis(Var list, std::int64_t axis, std::int64_t rank);

/// [..., a, b] as [..., a * b].
Var merge_last_axes(Var x);

/// The view that repeats a tensor of this shape in one of that rank.
kernels::View broadcast_view(Ints shape, std::int64_t rank);

}  // namespace pullback::ops
