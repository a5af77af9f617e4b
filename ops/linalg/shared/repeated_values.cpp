#include "ops/linalg/shared/repeated_values.hpp"

#include <cmath>
#include <string>

#include "ops/kit/op.hpp"
#include "ops/linalg/shared/cotangent_support.hpp"
#include "ops/linalg/shared/matrices.hpp"

namespace pullback::ops {

double machine_epsilon(DType dtype) {
  if (dtype == float64) return 0x1p-52;
  if (dtype == float32) return 0x1p-23;
  return dtype == float16 ? 0x1p-10 : 0x1p-7;
}

Var smallest_gap(Var values) {
  return max(abs(values), {-1, true}) * (std::pow(machine_epsilon(values.dtype()), 2.0 / 3) / 2);
}

Var close_pairs(Var values, Var gap) {
  return abs(as_row(values) - as_column(values)) <= as_row(gap);
}

Var is_repeated(Var close_pairs) { return count_nonzero(close_pairs, {-1}) > 1; }

Var divide_unless(Var skipped, Var x, Var divisor) {
  return where(skipped, 0, x / where(skipped, 1, divisor));
}

Var shared_among_ties(Var cotangent, Var values) {
  const Var ties = equal(as_row(values), as_column(values));
  return sum(where(ties, as_row(cotangent), 0), {-1}) /
         cast(count_nonzero(ties, {-1}), values.dtype());
}

// A function of the vectors alone has no term in the gaps, so its zeros can be taken as they come.
Var determined_cotangent(std::string_view op, Var a, Var cotangent, Var arbitrary) {
  return apply_op("check_determined", {cotangent, cotangent_support(cotangent, a), arbitrary},
                  {{"of", std::string(op)}, {"allow_zeros", !follows_values(cotangent, a)}});
}

Var require_determined(std::string_view op, Var x, Var arbitrary) {
  return apply_op("check_determined", {x, ones_like(x), arbitrary}, {{"of", std::string(op)}});
}

}  // namespace pullback::ops
