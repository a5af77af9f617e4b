// What ops share that solve a x = b, where b is one vector or a batch of matrices.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The type of x, for matrices a of any shape. Throws if a and b do not fit.
Type solution_type(const Node& op);

/// b, x or the cotangent of x as matrices, and back.
Var as_system_matrix(const Node& op, Var operand);
Var from_system_matrix(const Node& op, Var matrix);

/// Completes the definition of an op for square matrices. Its kernel sees a matrix b with the batch
/// of a.
OpDef square_system(OpDef op);

/// Square systems: vectors, broadcasting in both directions, empty ones and mismatches.
Samples system_samples(Sampler& make);

}  // namespace pullback::ops
