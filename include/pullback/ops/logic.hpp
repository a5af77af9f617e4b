// Comparisons, selection, and logical and bitwise functions. Operands broadcast as in NumPy and are
// promoted to one dtype.
#pragma once

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// Comparisons give bool; with a NaN, only `not_equal` holds. `==` on variables compares the
/// handles, so use `equal` for elements.
Var equal(const Operand& a, const Operand& b);
Var not_equal(const Operand& a, const Operand& b);
Var less(const Operand& a, const Operand& b);
Var less_equal(const Operand& a, const Operand& b);
Var greater(const Operand& a, const Operand& b);
Var greater_equal(const Operand& a, const Operand& b);

/// The same as operators.
inline Var operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Var operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Var operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Var operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }

/// What kind of number each element is. Integers are finite.
Var is_nan(Var x);
Var is_inf(Var x);
Var is_finite(Var x);

/// Options of `is_close`.
struct IsCloseOptions {
  double rtol = 1e-5;
  double atol = 1e-8;
  /// Counts two NaNs as close.
  bool equal_nan = false;
};

/// |a - b| <= atol + rtol * |b|. An infinity is close to itself alone.
Var is_close(const Operand& a, const Operand& b, const IsCloseOptions& options = {});

/// `a` where the condition holds, else `b`. The other operand has no effect, even if it is NaN.
Var where(Var condition, const Operand& a, const Operand& b);

/// These take bool alone.
Var logical_and(const Operand& a, const Operand& b);
Var logical_or(const Operand& a, const Operand& b);
Var logical_xor(const Operand& a, const Operand& b);
Var logical_not(Var x);
/// The same as operators. Both operands are always computed.
inline Var operator&&(Var a, Var b) { return logical_and(a, b); }
inline Var operator||(Var a, Var b) { return logical_or(a, b); }
inline Var operator!(Var x) { return logical_not(x); }

/// These take integers or bool.
Var bitwise_and(const Operand& a, const Operand& b);
Var bitwise_or(const Operand& a, const Operand& b);
Var bitwise_xor(const Operand& a, const Operand& b);
Var bitwise_not(Var x);

/// The same as operators.
inline Var operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Var operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Var operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Var operator~(Var x) { return bitwise_not(x); }

/// A count that is negative, or not below the dtype's width, shifts every bit out. `right_shift`
/// keeps the sign of a signed integer.
Var left_shift(const Operand& x, const Operand& count);
Var right_shift(const Operand& x, const Operand& count);
/// The count is taken modulo the dtype's width.
Var rotate_left(const Operand& x, const Operand& count);
Var rotate_right(const Operand& x, const Operand& count);
/// How many bits are set, in two's complement.
Var popcount(Var x);

}  // namespace pullback
#pragma GCC visibility pop
