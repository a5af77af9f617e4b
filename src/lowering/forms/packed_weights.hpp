// Products with weights that a plan leaves alone. Those are put into the order in which the kernel
// reads them once, by an op of their own, instead of in every call.
#pragma once

#include "kernels/conv/conv.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The panels of w, seen as [matrices, depth, columns], or with the last two swapped if
/// `transposed`.
Var packed_matrices(Var w, const Shape& matrices, bool transposed);

/// The filters of a channels-last conv node, as `kernels::packed_conv_kernel` takes them.
Var packed_filters(const Node& op);

/// Whether a packed product has such an addend after its two operands and its bias.
bool has_addend(const Node& op);

}  // namespace pullback::ops
