// Maxout over float32 and float64. x is [outer, extent, inner], where the extent is one group, and
// y is [outer, inner]. A group's winner is its first NaN, or else the first of its maxima.
#pragma once

#include "kernels/tiling/axis.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

/// (x) -> y, the winner of each group.
Kernel maxout_kernel(DType dtype, AroundAxis shape);

/// (dy, x) -> dx: dy at each winner, or shared among all that tie with it, and 0 elsewhere. dx may
/// be the memory of x.
Kernel maxout_backward_kernel(DType dtype, AroundAxis shape, bool share_ties = false);

}  // namespace pullback::kernels
