// Products with weights that a plan leaves alone. Those are put into the order in which the kernel
// reads them once, by an op of their own, instead of in every call.
#pragma once

#include "kernels/conv/conv.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The panels of w, seen as [matrices, depth, columns], or with the last two swapped if
/// `transposed`.
Var packed_matrices(Var w, const Shape& matrices, bool transposed);

/// The rules for a matmul and for a channels-last conv. They keep a node that would gain nothing.
Results lower_to_packed_matmul(const Node& op);
Results lower_to_packed_conv(const Node& op);

/// The filters of a channels-last conv node, as `kernels::packed_conv_kernel` takes them.
Var packed_filters(const Node& op);

/// product + addend as one node, if a packed product computes the first and can add the second in
/// its registers.
Results add_within_product(Var product, Var addend);

/// Whether a packed product has such an addend after its two operands and its bias.
bool has_addend(const Node& op);

/// The convolution that a node of packed_conv does.
kernels::ConvShape packed_conv_shape(const Node& op);

}  // namespace pullback::ops
