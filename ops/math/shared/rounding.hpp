// What floor, ceil, round and trunc share.
#pragma once

#include "ops/kit/elementwise.hpp"

namespace pullback::ops {

/// Completes a definition that has a name and a summary. `simd` rounds floating-point numbers;
/// integers stay as they are.
OpDef rounding(OpDef op, Loop kernels::ArithmeticLoops::* simd);

}  // namespace pullback::ops
