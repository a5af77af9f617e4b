// What the ops share that weigh the elements along one axis against each other.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Completes the definition of an op of one floating-point x, with the attribute `axis` and a
/// result of x's type.
OpDef softmax_like(OpDef op);

/// x less its maximum along the axis, which softmax does not notice and exp can take.
Var below_maximum(const Node& op);

/// Sums along the node's axis, and keeps it.
Var sum_along_axis(const Node& op, Var x);

/// The gradient of softmax along the node's axis, or of its logarithm, from the result y.
Var softmax_gradient(const Node& op, Var dy, Var y, bool logarithm);

}  // namespace pullback::ops
