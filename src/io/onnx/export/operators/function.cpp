// Elementary and special functions. Those that ONNX lacks are formulas of like accuracy.
#include <cmath>
#include <limits>
#include <numbers>

#include "io/onnx/export/exporter.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx::exporting {
namespace {

constexpr double infinite = std::numeric_limits<double>::infinity();
constexpr double pi = std::numbers::pi;

template <Var (*Formula)(Var)>
Results by_formula(const Call& op) {
  return {Formula(op.input())};
}

// exp(x) - 1 = 2 t / (1 - t) with t = tanh(x / 2).
Var expm1_formula(Var x) {
  const Var is_small = abs(x) < 0.5;
  const Var t = tanh(where(is_small, x, 0) / 2);
  return where(is_small, 2 * t / (1 - t), exp(x) - 1);
}

// The second term makes up for the rounding of 1 + x.
Var log1p_formula(Var x) {
  const Var small = where(abs(x) < 0.5, x, 0);
  const Var rounded = 1 + small;
  return log(1 + x) - ((rounded - 1) - small) / rounded;
}

Var log2_formula(Var x) { return log(x) / std::numbers::ln2; }
Var log10_formula(Var x) { return log(x) / std::numbers::ln10; }
Var exp2_formula(Var x) { return pow(2, x); }
Var cbrt_formula(Var x) {
  return cast(copysign(pow(abs(cast(x, float64)), 1.0 / 3), x), x.dtype());
}

// 1 - erf(x) cancels in the tail, where Laplace's continued fraction converges.
Var erfc_formula(Var x) {
  const bool is_double = x.dtype() == float64;
  const double edge = is_double ? 2 : 1.25;
  const Var far = maximum(x, edge);
  Var denominator = far;
  for (int k = is_double ? 50 : 24; k > 0; --k) denominator = far + 0.5 * k / denominator;
  return where(x > edge, exp(-square(far)) * std::numbers::inv_sqrtpi / denominator, 1 - erf(x));
}

Results export_hypot(const Call& op) {
  const Var a = abs(op.input(0));
  const Var b = abs(op.input(1));
  const Var larger = maximum(a, b);
  const Var ratio = minimum(a, b) / where(equal(larger, 0), 1, larger);
  return {where(is_inf(a) | is_inf(b), infinite, larger * sqrt(1 + square(ratio)))};
}

// The angle within the first octant, reflected to where it belongs.
Results export_atan2(const Call& op) {
  const Var y = abs(op.input(0));
  const Var x = abs(op.input(1));
  const Var larger = maximum(x, y);
  const Var ratio = minimum(x, y) / where(equal(larger, 0), 1, larger);
  Var angle = atan(where(is_inf(x) & is_inf(y), 1, ratio));
  angle = where(y > x, pi / 2 - angle, angle);
  angle = where(copysign(1, op.input(1)) < 0, pi - angle, angle);
  return {copysign(angle, op.input(0))};
}

// The asymptotic series reach float64's precision this far to the right of any x > 0.
constexpr std::int64_t gamma_shift = 14;
// The Bernoulli numbers B2, B4, ...
constexpr double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};

// x, x + 1, ... along a new last axis.
Var steps_from(Var x) {
  return unsqueeze(x, -1) + range(x.graph(), gamma_shift, {.dtype = float64});
}

// Stirling's series, for x > 0.
Var positive_log_gamma(Var x) {
  const Var z = x + gamma_shift;
  Var series = (z - 0.5) * log(z) - z + 0.5 * std::log(2 * pi);
  Var power = 1 / z;
  double order = 0;
  for (const double number : bernoulli) {
    order += 2;
    series = series + power * (number / (order * (order - 1)));
    power = power / square(z);
  }
  return series - sum(log(steps_from(x)), {-1});
}

Var lgamma_formula(Var given) {
  const Var x = cast(given, float64);
  const Var is_positive = x > 0;
  const Var right = positive_log_gamma(where(is_positive, x, 1 - x));
  const Var left = log(pi / abs(sin(pi * (x - round(x))))) - right;
  return cast(where(is_inf(x), infinite, where(is_positive, right, left)), given.dtype());
}

// (-1)^(n+1) n! zeta(n + 1, x) for x > 0, by the Euler-Maclaurin formula. The sum is scaled by
// x^(n+1), which keeps high orders in range.
Var positive_polygamma(Var n, Var parity, Var x) {
  const Var s = n + 1;
  const Var edge = x + gamma_shift;
  const Var is_digamma = equal(n, 0);
  Var tail = 0.5 + where(is_digamma, -edge * log(edge), edge / maximum(n, 1));
  Var derivative = s / edge;
  double order = 0;
  double factorial = 1;
  for (const double number : bernoulli) {
    order += 2;
    factorial *= order * (order - 1);
    tail = tail + derivative * (number / factorial);
    derivative = derivative * (s + (order - 1)) * (s + order) / square(edge);
  }
  const Var terms = pow(unsqueeze(x, -1) / steps_from(x), unsqueeze(s, -1));
  const Var zeta = sum(terms, {-1}) + pow(x / edge, s) * tail;
  const Var y = -parity * zeta * exp(positive_log_gamma(s) - s * log(x));
  return where(is_inf(x), where(is_digamma, x, 0), y);
}

// f(x) - (-1)^n f(1 - x) has period 1, and is even for odd n and odd for even n.
Results export_polygamma(const Call& op) {
  constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
  const Var n = cast(op.input(0), float64);
  const Var x = cast(op.input(1), float64);
  const Var parity = 1 - 2 * (n - 2 * floor(n / 2));
  const Var is_positive = x > 0;
  const Var offset = x - round(x);
  const Var near = where(equal(offset, 0), 0.5, abs(offset));
  const Var far = positive_polygamma(n, parity, where(is_positive, x, 1 - x));
  const Var periodic =
      positive_polygamma(n, parity, near) - parity * positive_polygamma(n, parity, 1 - near);
  const Var left = where(offset > 0, periodic, -parity * periodic) + parity * far;
  const Var pole = where(parity < 0, infinite, where(equal(x, 0), -1 / x, undefined));
  const Var y = where(is_positive, far, where(equal(offset, 0), pole, left));
  return {cast(where(n < 0, undefined, y), op.output().dtype())};
}

}  // namespace

Exporters function_exporters() {
  return {
      {"acos", direct<"Acos">, floats},
      {"acosh", direct<"Acosh">, floats},
      {"asin", direct<"Asin">, floats},
      {"asinh", direct<"Asinh">, floats},
      {"atan", direct<"Atan">, floats},
      {"atan2", export_atan2, wide_floats},
      {"atanh", direct<"Atanh">, floats},
      {"cbrt", by_formula<cbrt_formula>, wide_floats},
      {"cos", direct<"Cos">, floats},
      {"cosh", direct<"Cosh">, floats},
      {"erf", direct<"Erf">, floats},
      {"erfc", by_formula<erfc_formula>, wide_floats},
      {"exp", direct<"Exp">, floats},
      {"exp2", by_formula<exp2_formula>, floats},
      {"expm1", by_formula<expm1_formula>, wide_floats},
      {"hypot", export_hypot, wide_floats},
      {"lgamma", by_formula<lgamma_formula>, wide_floats},
      {"log", direct<"Log">, floats},
      {"log10", by_formula<log10_formula>, wide_floats},
      {"log1p", by_formula<log1p_formula>, wide_floats},
      {"log2", by_formula<log2_formula>, wide_floats},
      {"polygamma", export_polygamma, wide_floats},
      {"reciprocal", direct<"Reciprocal">, floats},
      {"sin", direct<"Sin">, floats},
      {"sinh", direct<"Sinh">, floats},
      {"sqrt", direct<"Sqrt">, floats},
      {"tan", direct<"Tan">, floats},
      {"tanh", direct<"Tanh">, floats},
  };
}

}  // namespace pullback::onnx::exporting
