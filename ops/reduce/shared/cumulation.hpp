// What ops share that carry a state along an axis: cumsum, cumprod and linear_recurrence.
#pragma once

#include "kernels/reduce/running.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/reduce.hpp"

namespace pullback::ops {

Attrs cumulative_attrs(const CumulativeOptions& options);

/// Adds the attributes, the type rule, the kernel and the samples to a definition.
OpDef cumulative(OpDef op, kernels::Cumulation kind);

/// The state that each step starts from.
Var states_before(const Node& op);

/// The cotangent of the state that each step leaves, if steps scale the state by the first input.
Var state_cotangents(const Backward& op);

}  // namespace pullback::ops
