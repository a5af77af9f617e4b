// Computing in float32 for ops that do not handle float16 and bfloat16 themselves.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Whether the node has half inputs that its op must not see.
bool needs_widening(const Node& node);

/// The node's op on float32 inputs, with its results cast back.
Results widen_halves(const Node& node);

/// x as float32, unless it is float64.
Var at_least_float32(Var x);

}  // namespace pullback::ops
