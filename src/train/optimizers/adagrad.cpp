// AdaGrad, and the two optimisers that put a running mean in place of its sum.
#include "pullback/ops/math.hpp"
#include "train/optimizers/optimizer.hpp"

namespace pullback {

// Duchi et al. (2011).
Optimizer adagrad(const AdagradOptions& options) {
  const auto decrement = [options](const Descent& descent) {
    const Var g = descent.gradient;
    const Var total =
        descent.moment("square_sum", options.initial_sum, [&](Var old) { return old + square(g); });
    return descent.narrow(descent.rate) * g / (sqrt(total) + options.epsilon);
  };
  return detail::OptimizerRule{"adagrad",
                               options.learning_rate,
                               options.weight_decay,
                               {{"epsilon", options.epsilon}, {"initial_sum", options.initial_sum}},
                               decrement,
                               IdleRows::stay}
      .optimizer();
}

// Zeiler (2012).
Optimizer adadelta(const AdadeltaOptions& options) {
  const auto decrement = [options](const Descent& descent) {
    const Var g = descent.gradient;
    const Var v = descent.running_mean("second_moment", square(g), options.rho);
    Var delta;
    descent.moment("update_moment", 0, [&](Var old) {
      delta = sqrt((old + options.epsilon) / (v + options.epsilon)) * g;
      return options.rho * old + (1 - options.rho) * square(delta);
    });
    return descent.narrow(descent.rate) * delta;
  };
  return detail::OptimizerRule{"adadelta",
                               options.learning_rate,
                               options.weight_decay,
                               {{"rho", options.rho, 1}, {"epsilon", options.epsilon}},
                               decrement}
      .optimizer();
}

// Tieleman and Hinton (2012), centred as by Graves (2013).
Optimizer rmsprop(const RmspropOptions& options) {
  const auto decrement = [options](const Descent& descent) {
    const Var g = descent.gradient;
    Var v = descent.running_mean("second_moment", square(g), options.alpha);
    if (options.centered) {
      // Rounding takes the variance of a steady gradient below 0.
      v = maximum(v - square(descent.running_mean("first_moment", g, options.alpha)), 0);
    }
    Var move = g / (sqrt(v) + options.epsilon);
    if (options.momentum != 0) {
      move = descent.moment("velocity", 0, [&](Var old) { return options.momentum * old + move; });
    }
    return descent.narrow(descent.rate) * move;
  };
  return detail::OptimizerRule{"rmsprop",
                               options.learning_rate,
                               options.weight_decay,
                               {{"alpha", options.alpha, 1},
                                {"epsilon", options.epsilon},
                                {"momentum", options.momentum, 1},
                                {"centered", options.centered ? 1.0 : 0.0}},
                               decrement}
      .optimizer();
}

}  // namespace pullback
