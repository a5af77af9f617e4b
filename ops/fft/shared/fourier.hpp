// What the four Fourier transforms share.
#pragma once

#include "pullback/op_def.hpp"
#include "pullback/ops/fft.hpp"

namespace pullback::ops {

/// One of the four.
struct FourierKind {
  bool is_real, is_inverse;

  bool takes_complex() const { return !is_real || is_inverse; }
};

/// Fits x to the options' length, and applies the op.
Var apply_fourier(std::string_view op, FourierKind kind, Var x, const FftOptions& options);

/// Completes the op, but for its `vjp`.
OpDef fourier(OpDef op, FourierKind kind);

/// The node's axis counted from the front, and the length of its signal.
std::int64_t signal_axis(const Node& op);
Dim signal_length(const Node& op);

/// The power of that length by which the node divides: 0, 1/2 or 1.
double norm_power(const Node& op, bool is_inverse);

/// The options with which the opposite direction is the node's adjoint.
FftOptions adjoint_options(const Node& op);

/// For a real transform: how often each stored term occurs in the whole spectrum, 1 or 2.
Var multiplicities(const Node& op);

}  // namespace pullback::ops
