// Rules that recognise an op which has been written out in simpler ones, as exporters do. Each is
// part of the `simplify` of the op at the pattern's end, and accepts symbolic shapes.
#pragma once

#include <initializer_list>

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

/// At a max over an axis that a reshape has split off, and at the maximum of the even and the odd
/// channels: maxout. Both share the gradient among ties, and so does the maxout that they become.
Results recognize_reshaped_maxout(const Node& max);
Results recognize_sliced_maxout(const Node& maximum);

/// At an add: the gradients of two adjacent slices, which are one concatenation.
Results join_slice_gradients(const Rewrite& op);

/// The results of the first rule that applies.
Results first_match(const Rewrite& op, std::initializer_list<Results (*)(const Rewrite&)> rules);

/// The value of a constant with one element.
std::optional<double> literal_of(Var x);

/// operand * factor.
struct Scaled {
  Var operand;
  double factor;
};

/// If x is a variable of its own shape times or over a literal.
std::optional<Scaled> as_scaled(Var x);

}  // namespace pullback::ops
