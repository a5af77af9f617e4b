// GELU is x times a gate, which is the normal distribution function or an approximation of it.
#pragma once

#include <numbers>

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// The approximate gate is (1 + tanh(u)) / 2, for u = gelu_linear (x + gelu_cubic x^3).
inline constexpr double gelu_linear = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double gelu_cubic = 0.044715;

/// The attribute `approximate`.
std::vector<AttrSpec> gelu_schema();
bool is_exact_gelu(const Node& op);

/// The gate that the node asks for, and its derivative.
Var gelu_gate(const Node& op, Var x);
Var gelu_gate_slope(const Node& op, Var x);

}  // namespace pullback::ops
