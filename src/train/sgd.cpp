// Stochastic gradient descent, with momentum as in Sutskever et al. (2013), except that the
// learning rate scales the whole velocity.
#include "core/fail.hpp"
#include "pullback/ops/math.hpp"
#include "train/optimizer.hpp"

namespace pullback {

Optimizer sgd(const SgdOptions& options) {
  require_setting("sgd", "the learning rate", options.learning_rate);
  require_setting("sgd", "the momentum", options.momentum, 1);
  require_setting("sgd", "the weight decay", options.weight_decay);
  if (options.nesterov && options.momentum == 0) {
    fail("sgd: Nesterov's method needs a momentum above 0, such as 0.9.");
  }
  const auto decrement = [options](const Descent& descent) {
    const Var g = descent.gradient;
    if (options.momentum == 0) return options.learning_rate * g;
    const Var v = descent.moment("velocity", [&](Var old) { return options.momentum * old + g; });
    return options.learning_rate * (options.nesterov ? g + options.momentum * v : v);
  };
  return detail::OptimizerRule{options.weight_decay, decrement}.optimizer();
}

}  // namespace pullback
