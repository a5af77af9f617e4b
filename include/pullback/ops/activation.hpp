// Activation functions. Each is accurate for arguments of any size. `relu` is in nn.hpp.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// 1 / (1 + exp(-x)).
Var sigmoid(Var x);

/// exp(x), scaled to sum to 1 along the axis.
Var softmax(Var x, std::int64_t axis = -1);
/// log(softmax(x)).
Var log_softmax(Var x, std::int64_t axis = -1);

}  // namespace pullback
