// What the ops that limit a norm share.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Completes an op that has a name and a summary. It scales x down where its Euclidean norm,
/// divided by the number of elements if `averages`, exceeds `max_norm`.
OpDef norm_clipping(OpDef op, bool averages);

}  // namespace pullback::ops
