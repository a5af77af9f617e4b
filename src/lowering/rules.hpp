// The rules that choose forms for this machine. Each gets a node with concrete shapes and settings,
// in the form that its op's own `lower` leaves, and keeps one that would gain nothing.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback {

namespace op {
inline constexpr std::string_view packed_conv = "packed_conv", packed_matmul = "packed_matmul",
                                  conv_chain = "conv_chain", normalized_max = "normalized_max";
}  // namespace op

namespace ops {

/// An NCHW gradient of weights goes on to an optimiser, whose state has their layout. Its permute
/// would meet no inverse there, so it stays in its place.
Results keep_layout_of_weights(const Rewrite& op);

/// At a slice of one component of a short stack, or of sums and multiples of such stacks: computes
/// only that. A mapped function of small vectors then needs no stacks between its steps.
Results pick_component(const Rewrite& op);
/// At a gather of constant places in a flattened permute: reads them where they were before.
Results gather_from_source(const Rewrite& op);

/// At a mul, an add or a sub: (-a) b = -(a b), a + -b = a - b and a - -b = a + b.
Results delay_negation(const Rewrite& op);

/// An element-wise op reads what was broadcast as it was before, and so may have less to compute.
Results delay_broadcast(const Rewrite& op);

/// A large result with a short last axis that is made from small operands, such as the differences
/// of all pairs of points, is computed with that axis first. Its permute then sinks through the ops
/// that follow, which all get long rows.
Results put_short_axis_first(const Rewrite& op);

/// A product with weights that are dequantised, or cast from a half type, reads them as they are.
Results widen_within_product(const Rewrite& op);
/// Integer products in SIMD tiles, where the zero points allow that.
Results multiply_bytes(const Rewrite& op);
Results convolve_bytes(const Rewrite& op);

/// A convolution or one of its gradients by Winograd's algorithm, where that is estimated to be
/// faster.
Results use_winograd(const Rewrite& op);

/// Weights that the plan leaves alone are put into the kernel's order once, by an op of their own.
Results pack_conv_weights(const Rewrite& op);
Results pack_matmul_weights(const Rewrite& op);
/// A packed product adds a residual in its registers.
Results add_within_product(const Rewrite& op);
/// The blocks of mobile networks as one op: a convolution that widens, a depthwise one and one that
/// narrows, with nothing but clamps between them.
Results chain_convolutions(const Rewrite& op);

/// A channels-last batch norm in training, with the relu, maxout and max pooling after it. The
/// fused op reads the batch norm's own input, so the values between are computed only if others
/// need them.
Results fuse_normalized_max(const Rewrite& op);
Results fuse_normalized_max_backward(const Rewrite& op);

/// Attention that reads its operands through strides. It writes each result in the order in which
/// the matching operand lies, so that the permutes which split and join the heads cancel.
Results tile_attention(const Rewrite& op);
Results tile_attention_backward(const Rewrite& op);

/// A recurrent layer as one matrix product and one walk per direction. The gradient builds the
/// layer's walk again, and the two are merged.
Results fuse_recurrence(const Rewrite& op);
Results fuse_recurrence_backward(const Rewrite& op);

/// A constant power, whole or half, by products and a square root.
Results unroll_power(const Rewrite& op);

}  // namespace ops
}  // namespace pullback
