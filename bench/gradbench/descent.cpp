#include "descent.hpp"

namespace pullback::gradbench {

Var gradient_at(const Objective& f, Var x, char mode) {
  // A variable of its own, in case f also reads x from outside.
  x = identity(x);
  const Var y = f(x);
  if (mode == 'r') return grad(y, x);
  Vars slopes;
  for (const Var direction : unstack(eye(x.graph(), x.dim(0), {.dtype = x.dtype()})))
    slopes.push_back(jvp({y}, {x}, {direction})[0]);
  return stack(slopes);
}

Var descend(const Objective& f, Var start, char mode) {
  constexpr double tolerance = 1e-5, first_rate = 1e-5;
  Graph& graph = start.graph();
  const auto goes_on = [&](const Vars& state) {
    const Var steepness = sqrt(sum(square(state[2])));
    return steepness > tolerance && state[3] * steepness > tolerance;
  };
  const auto step = [&](const Vars& state) {
    const Var x = state[0], value = state[1], slope = state[2], rate = state[3], run = state[4];
    const Var trial = x - rate * slope;
    const Var trial_value = f(trial);
    const auto accept = [&] {
      const Var is_tenth = equal(run, 9);
      return Vars{trial, trial_value, gradient_at(f, trial, mode), where(is_tenth, 2 * rate, rate),
                  where(is_tenth, 0, run + 1)};
    };
    return cond(trial_value < value, accept,
                [&] { return Vars{x, value, slope, rate / 2, zeros_like(run)}; });
  };
  return while_loop(
      {start, f(start), gradient_at(f, start, mode), graph.constant(first_rate), graph.constant(0)},
      goes_on, step)[0];
}

}  // namespace pullback::gradbench
