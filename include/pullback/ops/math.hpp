// Element-wise functions. Operands broadcast as in NumPy and are promoted to one dtype. Integers
// wrap; NaN and infinity behave as in NumPy.
#pragma once

#include "pullback/graph.hpp"
#include "pullback/ops/logic.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// a + b, a - b and a * b.
Var add(const Operand& a, const Operand& b);
Var sub(const Operand& a, const Operand& b);
Var mul(const Operand& a, const Operand& b);
/// True division: integers become float32.
Var div(const Operand& a, const Operand& b);
/// -x.
Var neg(Var x);

/// The same as operators.
inline Var operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Var operator-(const Operand& a, const Operand& b) { return sub(a, b); }
inline Var operator*(const Operand& a, const Operand& b) { return mul(a, b); }
inline Var operator/(const Operand& a, const Operand& b) { return div(a, b); }
inline Var operator-(Var x) { return neg(x); }
/// These make the handle stand for the result. The variable that it stood for stays as it is.
inline Var& operator+=(Var& a, const Operand& b) { return a = add(a, b); }
inline Var& operator-=(Var& a, const Operand& b) { return a = sub(a, b); }
inline Var& operator*=(Var& a, const Operand& b) { return a = mul(a, b); }
inline Var& operator/=(Var& a, const Operand& b) { return a = div(a, b); }

/// The quotient rounded down, and its remainder, which has the sign of b. For integers, b = 0 gives
/// 0.
Var floor_divide(const Operand& a, const Operand& b);
Var mod(const Operand& a, const Operand& b);
/// The same with the quotient rounded towards 0, as in C. The remainder has the sign of a.
Var truncate_divide(const Operand& a, const Operand& b);
Var fmod(const Operand& a, const Operand& b);

/// The larger or the smaller of each pair. Equal operands share the gradient evenly.
Var maximum(const Operand& a, const Operand& b);
Var minimum(const Operand& a, const Operand& b);
/// minimum(maximum(x, low), high), where a bound may be `Var()` for none. At a bound, x keeps the
/// whole gradient.
Var clip(Var x, const Operand& low, const Operand& high);

/// The derivative at 0 is 0.
Var abs(Var x);
/// -1, 0 or 1.
Var sign(Var x);
/// The magnitude of a with the sign bit of b.
Var copysign(const Operand& a, const Operand& b);

/// Whole numbers in the dtype of x. `round` takes ties to the even one.
Var floor(Var x);
Var ceil(Var x);
Var trunc(Var x);
Var round(Var x);

/// Integers stay integers, so their negative powers are truncated. A plan turns an exponent of 0.5
/// or -0.5 into a square root, with C's results at -0 and -infinity.
Var pow(const Operand& a, const Operand& b);
/// x * x.
Var square(Var x);
/// 1 / x.
Var reciprocal(Var x);
/// The square root.
Var sqrt(Var x);
/// 1 / sqrt(x).
Var rsqrt(Var x);
/// The cube root.
Var cbrt(Var x);
/// sqrt(a * a + b * b), without overflow. The gradient at the origin is 0.
Var hypot(const Operand& a, const Operand& b);

/// Exponentials and logarithms. `expm1` is exp(x) - 1 and `log1p` is log(1 + x), accurate near 0.
Var exp(Var x);
Var exp2(Var x);
Var expm1(Var x);
Var log(Var x);
Var log2(Var x);
Var log10(Var x);
Var log1p(Var x);
/// log(exp(a) + exp(b)), without overflow.
Var logaddexp(const Operand& a, const Operand& b);
/// x * log(y), but 0 where x is 0 and y is not NaN.
Var xlogy(const Operand& x, const Operand& y);

/// Trigonometry, in radians.
Var sin(Var x);
Var cos(Var x);
Var tan(Var x);
Var asin(Var x);
Var acos(Var x);
Var atan(Var x);
/// The angle of the point (x, y), between -pi and pi. The gradient at the origin is 0.
Var atan2(const Operand& y, const Operand& x);

/// The hyperbolic functions and their inverses.
Var sinh(Var x);
Var cosh(Var x);
Var tanh(Var x);
Var asinh(Var x);
Var acosh(Var x);
Var atanh(Var x);

/// The error function, and 1 minus it.
Var erf(Var x);
Var erfc(Var x);
/// log |gamma(x)|.
Var lgamma(Var x);
/// The derivative of `lgamma`.
Var digamma(Var x);
/// Derivative number n of `digamma`, for integers n from 0.
Var polygamma(const Operand& n, Var x);

/// a + weight * (b - a), exact at the weights 0 and 1.
Var lerp(const Operand& a, const Operand& b, const Operand& weight);

/// Options of `nan_to_num`.
struct NanToNumOptions {
  double nan = 0;
  /// By default the dtype's highest and lowest finite numbers.
  std::optional<double> posinf = {};
  std::optional<double> neginf = {};
};

/// x with NaN and the infinities replaced.
Var nan_to_num(Var x, const NanToNumOptions& options = {});

/// x in another dtype, by the rules of `Tensor::cast`. If it has that dtype, this is x itself.
Var cast(Var x, DType dtype);
/// The bits of x as another dtype of the same size.
Var bitcast(Var x, DType dtype);

}  // namespace pullback
#pragma GCC visibility pop
