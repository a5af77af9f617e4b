// Training with each example's gradient clipped before the mean, as private training (DP-SGD) does.
// No example can then move the weights by much, so a few wild labels do little harm.
//
// vmap gives the gradients of all examples from code that is written for one.
#include <cmath>
#include <cstdio>
#include <pullback/pullback.hpp>
#include <vector>

using namespace pullback;

namespace {

constexpr std::int64_t examples = 200, hidden = 16;

Var curve(Var x) { return sin(2 * x); }

// The largest distance from the curve after training, with each gradient's norm held to `bound`.
double train(double bound) {
  Graph graph;
  const Var w1 = graph.parameter("w1", float32, {hidden}, init::uniform({-2, 2}));
  const Var b1 = graph.parameter("b1", float32, {hidden}, init::uniform({-1, 1}));
  const Var w2 = graph.parameter("w2", float32, {hidden}, init::constant(0));
  const Vars weights = {w1, b1, w2};
  const auto model = [&](Var x) { return dot(tanh(w1 * x + b1), w2); };

  // One label in twenty is off by 30.
  const Var positions = range(graph, examples);
  const Var xs = cast(positions, float32) * (2.0 / (examples - 1)) - 1;
  const Var labels = curve(xs) + where(equal(mod(positions, 20), 7), 30, 0);

  const Vars clipped = vmap({xs, labels}, [&](const Vars& example) {
    Vars gradients = grad(square(model(example[0]) - example[1]), weights);
    const Var factor = bound / maximum(norm(concat(gradients)), bound);
    for (Var& gradient : gradients) gradient = gradient * factor;
    return gradients;
  });

  std::vector<Update> step;
  for (std::size_t i = 0; i < weights.size(); ++i)
    step.push_back({weights[i], weights[i] - 0.05 * mean(clipped[i], 0)});
  Interpreter interpreter(graph);
  Plan plan = interpreter.prepare({.updates = step});
  for (int i = 0; i < 5000; ++i) plan.run({});

  const Var predictions = vmap({xs}, [&](const Vars& x) { return Vars{model(x[0])}; })[0];
  return interpreter.run(max(abs(predictions - curve(xs)))).item();
}

}  // namespace

int main() try {
  const double plain = train(1e30);
  const double clipped = train(0.5);
  std::printf("largest error without clipping: %.3f\n", plain);
  std::printf("largest error with each gradient clipped to 0.5: %.3f\n", clipped);
  return clipped < 0.1 && plain > 1 ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
