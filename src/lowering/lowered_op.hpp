// The ops of ops/lowered exist only inside plans. They are not registered, so no graph that a user
// holds or saves has one, and they need no gradient.
#pragma once

#include "lowering/invariance.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Adds a node of such an op to the graph of the first operand, which must be a variable. The
/// definition must outlive the graph.
Results apply_lowered(const OpDef& op, const Operands& inputs, const Attrs& attrs = {});

}  // namespace pullback::ops
