// The blocks of mobile networks: a convolution that widens, a depthwise one and one that narrows,
// with nothing but clamps between them, as a single op.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The rule that joins a packed_conv to the one, or to the chain, that computes its input.
Results join_conv_chain(const Rewrite& op);

}  // namespace pullback::ops
