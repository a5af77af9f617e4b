// What layer_norm, rms_norm and their gradient share. They work on rows: the axes from `axis` on.
#pragma once

#include "kernels/normalization/rows.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Completes the definition of a normalisation that has an expansion.
OpDef layer_normalization(OpDef op, bool centered);

/// The axes of a row, and their extents.
Ints normalized_axes(const Node& op);
Shape normalized_shape(const Node& op);

/// For a kernel.
std::int64_t row_count(const Node& op);
kernels::RowNormalization row_normalization(const Node& op, bool centered);

/// y times the scale and plus the bias, where the node has them.
Var scaled_and_shifted(const Node& op, Var y);

}  // namespace pullback::ops
