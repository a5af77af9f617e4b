#include "ops/kit/scaling.hpp"

#include <algorithm>
#include <cmath>

#include "ops/kit/op.hpp"

namespace pullback::ops {

Var magnitude(Var x, const Ints& axes, double least) {
  const int range = x.dtype() == float64 ? 1022 : x.dtype() == float16 ? 14 : 126;
  const double most = std::ldexp(1, range);
  const Var peak = stop_gradient(max(abs(x), {axes, true}));
  return exp2(floor(log2(clip(peak, std::clamp(least, 1 / most, most), most))));
}

Var headroom(Var count) { return exp2(ceil(log2(maximum(stop_gradient(count), 1)))); }

Deviations scaled_deviations(Var x, const Ints& axes, double least_unit) {
  // Two finite numbers may be further apart than the largest.
  const Var halves = x * 0.5 - mean(x, {axes, true}) * 0.5;
  const Var unit = magnitude(halves, axes, least_unit);
  return {unit, halves / unit * 2};
}

Standardized standardize(Var x, const Ints& axes, double epsilon, bool centered) {
  const double least = std::sqrt(epsilon);
  const Var unit = centered ? Var() : magnitude(x, axes, least);
  const Deviations scaled =
      centered ? scaled_deviations(x, axes, least) : Deviations{unit, x / unit};
  const Var gain = rsqrt(mean(square(scaled.values), {axes, true}) + square(least / scaled.unit));
  return {scaled.values * gain, gain / scaled.unit};
}

}  // namespace pullback::ops
