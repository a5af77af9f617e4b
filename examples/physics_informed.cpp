// A network that learns the solution of a boundary-value problem from the equation alone:
//
//   u'' + u' = pi cos(pi x) - pi^2 sin(pi x),  u(0) = u(1) = 0,  solved by u = sin(pi x).
//
// The loss holds the network's second derivative, so training takes a third.
#include <cstdio>
#include <numbers>
#include <pullback/pullback.hpp>
#include <string>

using namespace pullback;
using std::numbers::pi;

namespace {

Var dense(Var x, const std::string& name, std::int64_t width) {
  Graph& graph = x.graph();
  const NameScope scope = graph.scope(name);
  const Var weight =
      graph.parameter("weight", float32, {width, x.dim(-1).value()}, init::xavier_normal());
  const Var bias = graph.parameter("bias", float32, {width}, init::constant(0));
  return linear(x, weight, bias);
}

// `count` evenly spaced points from 0 to 1, one to a row.
Tensor grid(std::int64_t count) {
  Tensor points(float32, {count, 1});
  float index = 0;
  for (float& point : points.mutable_values<float>())
    point = index++ / static_cast<float>(count - 1);
  return points;
}

}  // namespace

int main() try {
  Graph graph;
  const Var x = graph.input("x", float32, {"points", 1});
  const Var features = tanh(dense(tanh(dense(2 * x - 1, "first", 16)), "second", 16));
  // The factor meets the boundary conditions, whatever the network gives.
  const Var u = x * (1 - x) * dense(features, "last", 1);

  // Each row of u depends on its own x alone, so the gradient of their sum is u' at every point.
  const Var du = grad(u, x);
  const Var residual = grad(du, x) + du - (pi * cos(pi * x) - pi * pi * sin(pi * x));
  const Var loss = mean(square(residual));

  const Tensor points = grid(32);
  for (const double learning_rate : {1e-2, 1e-3}) {
    Trainer trainer(graph, loss, {.optimizer = adam({.learning_rate = learning_rate})});
    for (int step = 1; step < 1000; ++step) trainer.step({points});
    std::printf("learning rate %g: mean squared residual %.2e\n", learning_rate,
                trainer.step({points}));
  }

  const double error = Interpreter(graph).run(max(abs(u - sin(pi * x))), {{x, grid(201)}}).item();
  std::printf("largest distance from sin(pi x) at 201 points: %.2e\n", error);
  return error < 1e-3 ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
