// What the segment reductions share. Inputs: x, ids and optionally the number of segments.
#pragma once

#include "pullback/op_def.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::ops {

/// One more than the largest id, or 0 if there is none.
Var id_count(Var ids);

/// Reduces the rows of x, which has the leading axes of `ids`, into that many segments.
Var reduce_segments(Var x, Var ids, const Dim& segments, ScatterReduction reduction);

/// The same for the inputs of a node.
Var reduce_segments(const Node& op, ScatterReduction reduction);

/// Completes the definition of a segment reduction from its name, summary and expansion.
OpDef segment_reduction(OpDef op);

}  // namespace pullback::ops
