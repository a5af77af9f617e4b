// Swinging up a pole on a cart with the least effort, as a problem for an optimiser.
//
// The unknowns z have a row for each of n + 1 times: the cart's position, the pole's angle, the
// rates of both, and the force on the cart. One Runge-Kutta step must lead from each row to the
// next.
#pragma once

#include <pullback/pullback.hpp>

namespace cart_pole {

using namespace pullback;

inline constexpr double duration = 2, cart_mass = 1, pole_mass = 0.3, length = 0.5, gravity = 9.81;

inline Var rates(Var state, Var force) {
  const Var s = sin(state[1]), c = cos(state[1]), spin = square(state[3]);
  const Var mass = cart_mass + pole_mass * square(s);
  const Var push = length * pole_mass * s * spin + force;
  return stack({state[2], state[3], (push + pole_mass * gravity * c * s) / mass,
                -(push * c + (cart_mass + pole_mass) * gravity * s) / (length * mass)});
}

inline double step_of(Var z) { return duration / static_cast<double>(z.dim(0).value() - 1); }

/// By how much each step misses the next row: [n, 4].
inline Var defects(Var z) {
  const double h = step_of(z);
  const auto defect = [&](const Vars& rows) {
    const Var x = rows[0][Slice(0, 4)], force = rows[0][4];
    const Var k1 = rates(x, force);
    const Var k2 = rates(x + h / 2 * k1, force);
    const Var k3 = rates(x + h / 2 * k2, force);
    const Var k4 = rates(x + h * k3, force);
    return Vars{x + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4) - rows[1][Slice(0, 4)]};
  };
  return vmap({z[Slice(0, -1)], z[Slice(1, {})]}, defect)[0];
}

/// The integral of the squared force.
inline Var effort(Var z) { return step_of(z) * sum(square(z[{Slice(), 4}])); }

}  // namespace cart_pole
