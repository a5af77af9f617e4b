// Kernels that walk along one axis in order, carrying a state.
#pragma once

#include "kernels/reduce/reduce.hpp"
#include "kernels/tiling/axis.hpp"

namespace pullback::kernels {

/// A step takes the state s to s + x, to s * x, or, with two inputs, to a * s + b.
enum class Cumulation { sum, prod, recurrence };

/// The state after each step or, if `exclusive`, before it. Floats are carried as double, and
/// integers wrap.
Kernel cumulative_kernel(Cumulation kind, DType dtype, AroundAxis shape, bool exclusive,
                         bool reverse);

/// [outer, extent, inner] -> int64 [outer, inner]: where the first or the last maximum or minimum
/// lies. NaN beats every number. The axis must not be empty.
Kernel arg_extreme_kernel(Reduction extreme, DType dtype, AroundAxis shape, bool last);

}  // namespace pullback::kernels
