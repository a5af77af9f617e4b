// What argmax and argmin share.
#pragma once

#include "kernels/reduce/reduce.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/reduce.hpp"

namespace pullback::ops {

Attrs arg_extreme_attrs(const ArgExtremeOptions& options);

/// Completes a definition that has a name and a summary. `extreme` is max or min.
OpDef arg_extreme(OpDef op, kernels::Reduction extreme);

}  // namespace pullback::ops
