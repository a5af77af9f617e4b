// The squared error of a polynomial against the sign function.
#include "entry.hpp"

namespace pullback::gradbench {

Entry llsq_entry(Problem& problem) {
  const Var x = problem.feed("/x");
  const std::int64_t n = problem.integer("/n");
  const Var t = range(problem.graph, n, {.dtype = float64}) * 2 / (n - 1) - 1;
  const auto horner = [&](const Vars& value, const Vars& coefficient) {
    return ScanResult{{value[0] * t + coefficient[0]}, {}};
  };
  const Var polynomial = scan({zeros_like(t)}, {x}, horner, {.reverse = true}).carry[0];
  const Var y = sum(square(sign(t) - polynomial)) / 2;
  return {{problem.function == "primal" ? y : grad(y, x)}};
}

}  // namespace pullback::gradbench
