// What functions of square matrices share.
#pragma once

#include "kernels/linalg/matrix_functions.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Completes the definition of an op from square matrices to matrices of their shape.
OpDef matrix_function(OpDef op);

/// The gradient of a function f that is a power series around each eigenvalue. It comes from f
/// itself, and so has every order: f([a e; 0 a]) has the derivative along e at its upper right.
/// `size` is the magnitude that e is scaled to, for each matrix or for all.
Var matrix_function_vjp(const Backward& op, const Operand& size);

}  // namespace pullback::ops
