// The logarithm of the gamma function, and its derivatives.
#pragma once

#include <cstdint>

namespace pullback::kernels {

/// log |gamma(x)|. Unlike std::lgamma it writes no global, so threads may call it.
double log_gamma(double x);

/// Derivative number order + 1 of log_gamma; NaN for a negative order. At a pole it is +inf for an
/// odd order. For an even one the sides disagree: a zero's sign picks the side, and other poles
/// give NaN.
double polygamma(std::int64_t order, double x);

}  // namespace pullback::kernels
