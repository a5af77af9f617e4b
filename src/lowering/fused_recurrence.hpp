// Lowers a recurrent layer to one matrix product and one walk per direction.
#pragma once

#include "ops/rnn/shared/recurrence.hpp"

namespace pullback::ops::recurrence {

/// Both keep the node in a plain plan, or if its cell has no kernel. The gradient builds the
/// layer's walk again, and shares it with the layer as a common subexpression.
Results lower_layer(const Node& op, const Cell& cell);
Results lower_layer_gradients(const Node& op, const Cell& cell);

}  // namespace pullback::ops::recurrence
