// Steers a charged particle to the origin, by descent through a simulation whose force is a
// gradient. The function's name gives the modes of the two.
#include "descent.hpp"
#include "entry.hpp"

namespace pullback::gradbench {

Entry particle_entry(Problem& problem) {
  constexpr double dt = 0.1;
  const auto point = [&](double x, double y) {
    return problem.graph.constant(Tensor::from<double>({2}, {x, y}));
  };
  const auto squared_miss = [&](Var w) {
    const Var charge = point(10, 10) - w * point(0, 1);
    const auto potential = [&](Var x) {
      return rsqrt(sum(square(x - charge))) + rsqrt(sum(square(x - point(10, 0))));
    };
    const auto stays_above = [&](const Vars& state) { return (state[0] + dt * state[1])[1] > 0; };
    const auto step = [&](const Vars& state) {
      const Var x = state[0], velocity = state[1];
      return Vars{x + dt * velocity,
                  velocity - dt * gradient_at(potential, x, problem.function.at(1))};
    };
    const Vars last = while_loop({point(0, 8), point(0.75, 0)}, stays_above, step);
    return square(last[0][0] - last[0][1] / last[1][1] * last[1][0]);
  };
  return {{descend(squared_miss, problem.feed("/w")[newaxis], problem.function.at(0))[0]}};
}

}  // namespace pullback::gradbench
