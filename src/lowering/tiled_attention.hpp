// Attention that reads its operands through strides. It writes each result in the order in which
// the matching operand lies, so that the permutes which split and join the heads cancel.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Lower a node of `attend` or of `attend_backward` whose operands are not empty.
Results tiled_attention(const Node& op);
Results tiled_attention_backward(const Node& op);

}  // namespace pullback::ops
