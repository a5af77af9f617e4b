// What the normalisations share that take their statistics from each example alone. Their inputs
// are x, an optional scale and an optional bias.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Completes the definition with those inputs and the attribute `epsilon`.
OpDef example_normalization(OpDef op);

/// x, cut into `rows` runs of `length` adjacent elements, each with mean 0 and variance 1.
Var standardized_rows(const Node& op, Var x, const Dim& rows, const Dim& length);

/// The first input, standardised within each of `groups` runs of `size` channels of each example,
/// and then scaled and shifted per channel.
Var normalized_groups(const Node& op, const Dim& groups, const Dim& size);

}  // namespace pullback::ops
