// Adam: algorithm 1 of Kingma and Ba (2015).
#include "pullback/ops/math.hpp"
#include "pullback/ops/reduce.hpp"
#include "train/optimizer.hpp"

namespace pullback {

Optimizer adam(const AdamOptions& options) {
  require_setting("adam", "the learning rate", options.learning_rate);
  require_setting("adam", "beta1", options.beta1, 1);
  require_setting("adam", "beta2", options.beta2, 1);
  require_setting("adam", "epsilon", options.epsilon);
  require_setting("adam", "the weight decay", options.weight_decay);
  const auto decrement = [options](const Descent& descent) {
    const auto running_mean = [&](std::string_view name, Var value, double beta) {
      return descent.moment(name, [&](Var old) { return beta * old + (1 - beta) * value; });
    };
    const Var g = descent.gradient;
    const Var m = running_mean("first_moment", g, options.beta1);
    const Var v = running_mean("second_moment", square(g), options.beta2);
    // rate * (m / c1) / (sqrt(v / c2) + epsilon), with the corrections moved into two scalars. They
    // are computed in float64, because 1 - 0.999^t cancels.
    const Var c1 = 1 - pow(options.beta1, descent.step);
    const Var root_c2 = sqrt(1 - pow(options.beta2, descent.step));
    const Var rate = cast(options.learning_rate * root_c2 / c1, g.dtype());
    const Var epsilon = cast(options.epsilon * root_c2, g.dtype());
    return rate * m / (sqrt(v) + epsilon);
  };
  return detail::OptimizerRule{options.weight_decay, decrement}.optimizer();
}

}  // namespace pullback
