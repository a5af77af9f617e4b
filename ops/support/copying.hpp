// For ops that only move elements.
#pragma once

#include "kernels/strided_copy.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The kernel whose result is this view of the first input.
Kernel view_copy_kernel(const Binding& op, const kernels::View& source);

/// The type of x in another shape, with its contents.
Type reshaped_type(Var x, Shape shape);

}  // namespace pullback::ops
