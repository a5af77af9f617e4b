#include <cmath>

#include "lowering/rules.hpp"
#include "ops/kit/infinity.hpp"
#include "ops/kit/literal.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops {

// Simplifying has turned whole powers up to 8 into products already.
Results unroll_power(const Rewrite& op) {
  constexpr double most_factors = 16;
  const Var a = op.input();
  const std::optional<double> b = literal_of(op.input(1));
  if (!b || !is_floating(a.dtype()) || a.shape() != op.output().shape()) return {};
  if (*b == std::trunc(*b)) {
    if (std::abs(*b) < 2 || std::abs(*b) > most_factors) return {};
    const double half = std::trunc(*b / 2);
    return {pow(a, half) * pow(a, *b - half)};
  }
  if (2 * *b != std::trunc(2 * *b) || 2 * std::abs(*b) > most_factors) return {};
  // Unlike the square root, the power is +0 at -0 and +infinity at -infinity.
  return {pow(where(equal(a, -infinity), infinity, abs(sqrt(a))), 2 * *b)};
}

}  // namespace pullback::ops
