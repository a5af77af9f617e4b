#include "kernels/elementwise/gamma.hpp"

#include <cmath>
#include <limits>
#include <numbers>

namespace pullback::kernels {
namespace {

// B(2k) / (2k)! for k = 1, 2, ..., with the Bernoulli numbers B.
constexpr double euler_maclaurin[] = {
    1.0 / 12,          -1.0 / 720,
    1.0 / 30240,       -1.0 / 1209600,
    1.0 / 47900160,    -691.0 / 1307674368000,
    1.0 / 74724249600, -3617.0 / 10670622842880000.0,
};

// Terms that are added one by one, after which the series above reaches double precision.
constexpr int direct_terms = 14;

// The sum of (x + k)^-s over k >= 0, times x^s, for x > 0. The scale keeps high orders in range.
// For s = 1 it leaves out the integral, which diverges.
double scaled_zeta(double s, double x) {
  const double edge = x + direct_terms;
  double tail = s == 1 ? 0.5 : 0.5 + edge / (s - 1);
  double derivative = s / edge;
  double next = s + 1;
  for (const double coefficient : euler_maclaurin) {
    tail += coefficient * derivative;
    derivative *= next * (next + 1) / (edge * edge);
    next += 2;
  }
  // digamma and its derivative are the usual cases, and std::pow would be most of their time.
  const auto term = [=](int k) {
    const double ratio = x / (x + k);
    return s == 1 ? ratio : s == 2 ? ratio * ratio : std::pow(ratio, s);
  };
  const double weight = term(direct_terms);
  double total = weight == 0 ? 0 : weight * tail;
  for (int k = direct_terms - 1; k >= 0; --k) total += term(k);
  return total;
}

// digamma(x) = log(x + m) - the regularised sum; for n > 0, (-1)^(n+1) n! zeta(n + 1, x).
double positive_polygamma(std::int64_t order, double x) {
  if (std::isinf(x)) return order == 0 ? x : 0;
  if (order == 0) return std::log(x + direct_terms) - scaled_zeta(1, x) / x;
  const double s = static_cast<double>(order) + 1;
  const double zeta = scaled_zeta(s, x);
  const double factor = std::tgamma(s) * std::pow(x, -s);
  const double size = std::isnormal(factor) && std::isnormal(std::pow(x, -s))
                          ? factor * zeta
                          : std::exp(log_gamma(s) - s * std::log(x) + std::log(zeta));
  return order % 2 == 1 ? size : -size;
}

}  // namespace

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double polygamma(std::int64_t order, double x) {
  using Limits = std::numeric_limits<double>;
  if (order < 0 || std::isnan(x) || x == -Limits::infinity()) return Limits::quiet_NaN();
  if (x > 0) return positive_polygamma(order, x);
  const bool is_odd = order % 2 == 1;
  const double offset = x - std::round(x);
  if (offset == 0) return is_odd ? Limits::infinity() : x == 0 ? -1 / x : Limits::quiet_NaN();
  // f(x) - (-1)^n f(1 - x) has period 1, and is even for odd n and odd for even n.
  const double parity = is_odd ? -1 : 1;
  const double near = std::abs(offset);
  const double periodic =
      order == 0 ? -std::numbers::pi / std::tan(std::numbers::pi * near)
                 : positive_polygamma(order, near) - parity * positive_polygamma(order, 1 - near);
  return (offset > 0 ? periodic : -parity * periodic) + parity * positive_polygamma(order, 1 - x);
}

}  // namespace pullback::kernels
