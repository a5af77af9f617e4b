// Convolution and its two gradients by Winograd's algorithm.
#pragma once

#include "kernels/winograd/winograd.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

using ConvPass = kernels::winograd::Pass;

/// The rule for a channels-last node that is that pass of a convolution of that shape. It keeps the
/// node unless the plan may optimise and Winograd's algorithm is estimated to be faster.
Results lower_to_winograd(const Node& op, ConvPass pass, const kernels::ConvShape& shape);

}  // namespace pullback::ops
