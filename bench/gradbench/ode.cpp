// Runge-Kutta steps through a chain of integrators.
#include "entry.hpp"

namespace pullback::gradbench {

Entry ode_entry(Problem& problem) {
  const Var x = problem.feed("/x");
  const std::int64_t steps = problem.integer("/s");
  const double h = 2.0 / static_cast<double>(steps);
  const auto slope = [&](Var y) { return x * pad(y[Slice({}, -1)], {1, 0}, {.value = 1}); };
  const auto step = [&](const Vars& carry, const Vars& /*slices*/) {
    const Var y = carry[0];
    const Var k1 = slope(y);
    const Var k2 = slope(y + h / 2 * k1);
    const Var k3 = slope(y + h / 2 * k2);
    const Var k4 = slope(y + h * k3);
    return ScanResult{{y + h / 6 * (k1 + 2 * (k2 + k3) + k4)}, {}};
  };
  const Var y = scan({zeros_like(x)}, {}, step, {.length = steps}).carry[0];
  return {{problem.function == "primal" ? y : grad(y[-1], x)}};
}

}  // namespace pullback::gradbench
