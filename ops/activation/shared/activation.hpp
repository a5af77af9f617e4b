// What element-wise activations share.
#pragma once

#include "kernels/elementwise/activation_loops.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback::ops {

/// Completes the definition of an element-wise function of one floating-point x from its formula.
/// It gets samples with its default attributes, besides any of its own.
OpDef activation(OpDef op, Var (*formula)(const Node& op, Var x));

/// Completes the definition of an activation's gradient, which has a `loop`: its first input times
/// the `slope` at its second.
OpDef activation_gradient(OpDef op, Var (*slope)(const Node& op, Var at));

/// How a saturating function's gradient is found from its argument x and from its result y.
struct Saturation {
  Loop kernels::ActivationLoops::* loop;
  Var (*slope_at_input)(Var x);
  Var (*slope_at_result)(Var y);
  /// The second derivative over the first.
  Var (*bend)(Var x);
};

/// Completes the definition of such a gradient. Without the flag `from_input`, as in files of
/// format version 1, its second input is the result.
OpDef saturating_gradient(OpDef op, const Saturation& saturation);

/// dy times the derivative of sigmoid at x.
Var times_sigmoid_slope(const Operand& dy, Var x);

/// x where it is positive, else alpha * (exp(rate * x) - 1).
Var exponential_unit(Var x, double alpha, double rate);

}  // namespace pullback::ops
