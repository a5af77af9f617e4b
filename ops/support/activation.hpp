// What element-wise activations share.
#pragma once

#include "pullback/op_def.hpp"
#include "pullback/ops/activation.hpp"

namespace pullback::ops {

/// Completes the definition of an element-wise function of one floating-point x from its formula.
/// It gets samples with its default attributes, besides any of its own.
OpDef activation(OpDef op, Var (*formula)(const Node& op, Var x));

/// Completes the definition of an activation's gradient, which has a `loop`: its first input times
/// the `slope` at its second.
OpDef activation_gradient(OpDef op, Var (*slope)(const Node& op, Var at));

/// x where it is positive, else alpha * (exp(rate * x) - 1).
Var exponential_unit(Var x, double alpha, double rate);

}  // namespace pullback::ops
