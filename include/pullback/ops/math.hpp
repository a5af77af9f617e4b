// Element-wise functions. Operands broadcast as in NumPy and are promoted to one dtype. Integers
// wrap; NaN and infinity behave as in NumPy.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

Var add(const Operand& a, const Operand& b);
Var sub(const Operand& a, const Operand& b);
Var mul(const Operand& a, const Operand& b);
/// True division: integers become float32.
Var div(const Operand& a, const Operand& b);
Var neg(Var x);

inline Var operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Var operator-(const Operand& a, const Operand& b) { return sub(a, b); }
inline Var operator*(const Operand& a, const Operand& b) { return mul(a, b); }
inline Var operator/(const Operand& a, const Operand& b) { return div(a, b); }
inline Var operator-(Var x) { return neg(x); }

/// The larger of each pair. Equal operands share the gradient evenly.
Var maximum(const Operand& a, const Operand& b);

Var square(Var x);
Var sqrt(Var x);
Var exp(Var x);
Var log(Var x);
Var tanh(Var x);

/// Comparisons give bool. `==` on variables compares the handles, so use `equal` for elements.
Var equal(const Operand& a, const Operand& b);
Var less(const Operand& a, const Operand& b);

inline Var operator<(const Operand& a, const Operand& b) { return less(a, b); }

/// `a` where the condition holds, else `b`. The other operand has no effect, even if it is NaN.
Var where(Var condition, const Operand& a, const Operand& b);

/// x in another dtype, by the rules of `Tensor::cast`.
Var cast(Var x, DType dtype);

}  // namespace pullback
