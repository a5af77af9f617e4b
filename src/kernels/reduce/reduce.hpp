// Reductions along one axis.
#pragma once

#include "kernels/tiling/axis.hpp"
#include "pullback/dtype.hpp"

namespace pullback::kernels {

enum class Reduction { sum, prod, max, min };

/// [outer, extent, inner] -> [outer, inner], for float32, float64, the integers (which wrap) and,
/// in max and min, bool. Floats are summed wide or pairwise, in an order that the shape decides.
/// NaN propagates. An empty axis gives the identity: 0, 1, the lowest value or the highest.
ScratchKernel reduce_kernel(Reduction reduction, DType dtype, AroundAxis shape);

/// The same for the mean of float32 or float64, which is finite wherever its dtype can hold it.
ScratchKernel mean_kernel(DType dtype, AroundAxis shape);

}  // namespace pullback::kernels
