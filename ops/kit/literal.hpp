// Operands that are known numbers.
#pragma once

#include <initializer_list>

#include "pullback/op_def.hpp"

namespace pullback::ops {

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
