// The logarithm of a sum of exponentials, from its primitives.
#include "entry.hpp"

namespace pullback::gradbench {

Entry lse_entry(Problem& problem) {
  const Var x = problem.feed("/x");
  const Var top = stop_gradient(max(x));
  const Var y = top + log(sum(exp(x - top)));
  return {{problem.function == "primal" ? y : grad(y, x)}};
}

}  // namespace pullback::gradbench
