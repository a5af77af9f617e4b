// Softmax along any axis.
#pragma once

#include "kernels/tiling/axis.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

/// Softmax, or its logarithm, along the axis, for float32 and float64. May run in place.
ScratchKernel softmax_kernel(bool logarithm, DType dtype, AroundAxis shape);

}  // namespace pullback::kernels
