// Finds the stiffness and the damping of an oscillator, x'' = -k x - c x', from its positions at
// uneven times, by descent through `odeint`.
#include <cmath>
#include <cstdio>
#include <pullback/pullback.hpp>
#include <vector>

using namespace pullback;

namespace {

constexpr double true_stiffness = 4;
constexpr double true_damping = 0.6;

// From rest at x = 1.
double exact_position(double t) {
  const double decay = true_damping / 2;
  const double frequency = std::sqrt(true_stiffness - decay * decay);
  return std::exp(-decay * t) *
         (std::cos(frequency * t) + decay / frequency * std::sin(frequency * t));
}

}  // namespace

int main() try {
  Graph graph;
  const Var times = graph.input("times", float64, {"n"});
  const Var observed = graph.input("observed", float64, {"n"});
  const Var stiffness = graph.parameter("stiffness", Tensor::scalar(2.0));
  const Var damping = graph.parameter("damping", Tensor::scalar(1.5));

  // The state is the position and the velocity.
  const auto oscillator = [&](Var y, Var /*t*/) {
    return stack({y[1], -stiffness * y[0] - damping * y[1]});
  };
  const Var start = graph.constant(Tensor::from<double>({2}, {1, 0}));
  const Var positions = odeint(oscillator, start, times)[{Slice(), 0}];
  const Var loss = mean(square(positions - observed));

  const std::vector<double> when = {0, 0.3, 0.5, 1.1, 1.4, 2, 2.7, 3.1, 4};
  std::vector<double> where;
  for (const double t : when) where.push_back(exact_position(t));
  const Ints shape = {std::ssize(when)};
  const std::vector<Tensor> data = {Tensor::from<double>(shape, when),
                                    Tensor::from<double>(shape, where)};

  Trainer trainer(graph, loss, {.optimizer = lbfgs()});
  for (int step = 1; step <= 20; ++step) {
    const double value = trainer.step(data);
    if (step % 5 == 0) std::printf("step %d: loss %.2e\n", step, value);
  }

  const double k = stiffness.value().item();
  const double c = damping.value().item();
  std::printf("stiffness %.6f (true %g), damping %.6f (true %g)\n", k, true_stiffness, c,
              true_damping);
  return std::abs(k - true_stiffness) < 1e-5 && std::abs(c - true_damping) < 1e-5 ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
