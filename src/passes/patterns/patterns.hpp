// Rules that recognise an op which has been written out in simpler ones, as exporters do. Each is
// offered the node at the pattern's end, and accepts symbolic shapes.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// At a mul: x (1 + erf(x / sqrt(2))) / 2 or its approximation by tanh, however it is bracketed.
Results recognize_gelu(const Rewrite& op);
/// At a mul: x sigmoid(x).
Results recognize_silu(const Rewrite& op);

/// At a mul or div: d / sqrt(mean(d^2) + epsilon), which is rms_norm(d), or layer_norm(x) if d is
/// x - mean(x).
Results recognize_normalization(const Rewrite& op);
/// At a mul and at an add: the scale and the bias of either, if it has none yet.
Results absorb_normalization_scale(const Rewrite& op);
Results absorb_normalization_bias(const Rewrite& op);

/// At a matmul: softmax(query key') value, with scales, masks and the clearing of NaN weights.
Results recognize_attention(const Rewrite& op);

/// At a matmul or a conv whose data and weights are both dequantised bytes: their integer product.
Results recognize_integer_product(const Rewrite& op);

/// At a max over an axis that a reshape has split off, and at the maximum of the even and the odd
/// channels: maxout. Both share the gradient among ties, and so does the maxout that they become.
Results recognize_reshaped_maxout(const Node& max);
Results recognize_sliced_maxout(const Node& maximum);

}  // namespace pullback::ops
