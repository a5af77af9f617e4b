// The squared error of a polynomial against the sign function.
#include "entry.hpp"

namespace pullback::gradbench {

// The powers depend on the sizes alone, so the plan computes them once.
Entry llsq_entry(Problem& problem) {
  const Var x = problem.feed("/x");
  const std::int64_t n = problem.integer("/n");
  const Var t = range(problem.graph, n, {.dtype = float64}) * 2 / (n - 1) - 1;
  const Var powers = cumprod(broadcast_to(t, {x.dim(0), n}), {.axis = 0, .exclusive = true});
  const Var y = sum(square(sign(t) - matmul(x, powers))) / 2;
  return {{problem.function == "primal" ? y : grad(y, x)}};
}

}  // namespace pullback::gradbench
