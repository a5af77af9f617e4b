// Element-wise SIMD loops over float32 and float64.
#pragma once

#include <span>

#include "pullback/dtype.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// NaN, infinity and signed zero behave as in NumPy, and an element's result does not depend on
/// its position.
struct ArithmeticLoops {
  Loop add, sub, mul, div, maximum, minimum;
  Loop neg, abs, sign, sqrt, floor, ceil, trunc;
  /// To nearest, ties to even.
  Loop round;
  /// NaN stays NaN.
  Loop relu;
  /// (dy, x): 0 where x <= 0, else dy.
  Loop relu_backward;
  /// These write bool.
  Loop equal, not_equal, less, less_equal;
  /// (bool condition, a, b).
  Loop where;
};

/// As ArithmeticLoops, and right over the whole range of the dtype.
struct MathLoops {
  Loop exp, expm1, log, log1p, tanh, sigmoid, erf, sin, cos, tan, asin, acos, atan, sinh, cosh;
  /// (y, x).
  Loop atan2;
};

/// The loops for float32 or float64 on the SIMD target in use.
const ArithmeticLoops& arithmetic_loops(DType dtype);
const MathLoops& math_loops(DType dtype);

struct VectorCast {
  DType from, to;
  Loop loop;
};

/// The casts that have SIMD loops, on the target in use.
std::span<const VectorCast> vector_casts();

/// Converts between any two dtypes by the rules of `convert`.
Loop cast_loop(DType from, DType to);

}  // namespace pullback::kernels
