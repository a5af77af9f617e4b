// What the attention ops share.
#pragma once

#include "pullback/op_def.hpp"
#include "pullback/ops/attention.hpp"

namespace pullback::ops {

/// Completes the definition with the inputs `mask` and `random_key`, and the attributes of
/// AttentionOptions.
OpDef attention(OpDef op);

Attrs attention_attrs(const AttentionOptions& options, bool with_weights);

}  // namespace pullback::ops
