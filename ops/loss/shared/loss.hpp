// What losses share.
#pragma once

#include "pullback/op_def.hpp"
#include "pullback/ops/loss.hpp"

namespace pullback::ops {

/// The attribute `reduction`, `mean` by default.
AttrSpec loss_reduction_attr();

/// The loss under the node's reduction. A mean divides by `total`, or else by the element count.
Var reduce_loss(const Node& op, Var loss, Var total = {});

/// Completes the definition of a loss whose first two inputs have one shape, from its unreduced
/// form. The inputs are `prediction` and `target` unless they are given.
OpDef pairwise_loss(OpDef op, Var (*unreduced)(const Node& op, Var prediction, Var target));

/// Operands in [low, high): each reduction, scalar, empty, and shapes that would broadcast.
Samples pairwise_loss_samples(Sampler& make, double low = -2, double high = 2);

/// weight * logarithm, where 0 * -inf is 0.
Var weigh_logarithm(Var weight, Var logarithm);

}  // namespace pullback::ops
