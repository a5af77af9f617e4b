// Finds the stiffness and the damping of an oscillator, x'' = -k x - c x', from its positions, by
// gradient descent through a Runge-Kutta solver that is written with `scan`.
#include <cmath>
#include <cstdio>
#include <functional>
#include <pullback/pullback.hpp>

using namespace pullback;

namespace {

constexpr double true_stiffness = 4;
constexpr double true_damping = 0.6;
constexpr double dt = 0.05;
constexpr std::int64_t steps = 80;

// The exact position after each step, from rest at x = 1.
Tensor observe() {
  const double decay = true_damping / 2;
  const double frequency = std::sqrt(true_stiffness - decay * decay);
  Tensor positions(float64, {steps});
  double t = 0;
  for (double& x : positions.mutable_values<double>()) {
    t += dt;
    x = std::exp(-decay * t) *
        (std::cos(frequency * t) + decay / frequency * std::sin(frequency * t));
  }
  return positions;
}

// The state after each step of the classical fourth-order method for y' = f(y).
Var integrate(const std::function<Var(Var)>& f, Var start, const Dim& length) {
  const auto step = [&](const Vars& carry, const Vars& /*slices*/) {
    const Var y = carry[0];
    const Var k1 = f(y);
    const Var k2 = f(y + dt / 2 * k1);
    const Var k3 = f(y + dt / 2 * k2);
    const Var k4 = f(y + dt * k3);
    const Var next = y + dt / 6 * (k1 + 2 * (k2 + k3) + k4);
    return ScanResult{.carry = {next}, .outputs = {next}};
  };
  return scan({start}, {}, step, {.length = length}).outputs[0];
}

}  // namespace

int main() try {
  Graph graph;
  const Var observed = graph.input("observed", float64, {"steps"});
  const Var stiffness = graph.parameter("stiffness", Tensor::scalar(2.0));
  const Var damping = graph.parameter("damping", Tensor::scalar(1.5));

  // The state is the position and the velocity.
  const auto oscillator = [&](Var state) {
    const Vars y = unstack(state);
    return stack({y[1], -stiffness * y[0] - damping * y[1]});
  };
  const Var start = graph.constant(Tensor::from<double>({2}, {1, 0}));
  const Var positions = unstack(integrate(oscillator, start, observed.dim(0)), 1)[0];
  const Var loss = mean(square(positions - observed));

  const Tensor data = observe();
  Trainer trainer(graph, loss, {.optimizer = adam({.learning_rate = 0.05})});
  for (int step = 1; step <= 400; ++step) {
    const double value = trainer.step({data});
    if (step % 100 == 0) std::printf("step %d: loss %.2e\n", step, value);
  }

  const double k = stiffness.value().item();
  const double c = damping.value().item();
  std::printf("stiffness %.5f (true %g), damping %.5f (true %g)\n", k, true_stiffness, c,
              true_damping);
  return std::abs(k - true_stiffness) < 1e-3 && std::abs(c - true_damping) < 1e-3 ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
