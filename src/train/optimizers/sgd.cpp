// Stochastic gradient descent, with momentum as in Sutskever et al. (2013), except that the
// learning rate scales the whole velocity.
#include "core/fail.hpp"
#include "pullback/ops/math.hpp"
#include "train/optimizers/optimizer.hpp"

namespace pullback {

Optimizer sgd(const SgdOptions& options) {
  if (options.nesterov && options.momentum == 0) {
    fail("sgd: Nesterov's method needs a momentum above 0, such as 0.9.");
  }
  const auto decrement = [options](const Descent& descent) {
    const Var g = descent.gradient;
    const Var rate = descent.narrow(descent.rate);
    if (options.momentum == 0) return rate * g;
    const Var v =
        descent.moment("velocity", 0, [&](Var old) { return options.momentum * old + g; });
    return rate * (options.nesterov ? g + options.momentum * v : v);
  };
  return detail::OptimizerRule{
      "sgd",
      options.learning_rate,
      options.weight_decay,
      {{"momentum", options.momentum, 1}, {"nesterov", options.nesterov ? 1.0 : 0.0}},
      decrement,
      options.momentum == 0 ? IdleRows::stay : IdleRows::move}
      .optimizer();
}

}  // namespace pullback
