// A channels-last batch norm in training, fused with the relu, maxout and max pooling after it.
// Each fused op reads the batch norm's own input, so the values between them are no longer computed
// unless something else needs them.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The rule for maxout and max_pool.
Results lower_to_normalized_max(const Node& op);

/// The rule for batch_norm_backward, where dy comes from the gradients of those ops.
Results lower_to_normalized_max_backward(const Node& op);

}  // namespace pullback::ops
