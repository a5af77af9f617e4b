// An op defined outside the library: the solution E of Kepler's equation, E - e sin(E) = M. Its
// kernel iterates, but its gradient is in closed form. docs/adding-an-op.md walks through it.
#include <cmath>
#include <cstdio>
#include <pullback/pullback.hpp>

using namespace pullback;

namespace {

Types infer(const Inference& op) {
  const double e = op.number("eccentricity");
  if (!(e >= 0 && e < 1))
    throw Error("eccentricity is " + to_string(Attr(e)) + ", but must be in [0, 1).");
  return {{op.input().dtype(), op.input().shape()}};
}

// Differentiating the equation gives dE (1 - e cos(E)) = dM.
Gradients gradient(const Backward& op) {
  return {op.grad() / (1 - op.number("eccentricity") * cos(op.output()))};
}

// Newton's method, from a start at which it converges for every e below 1.
double solve_kepler(double mean_anomaly, double e) {
  double anomaly = mean_anomaly + std::copysign(0.85 * e, std::sin(mean_anomaly));
  for (int i = 0; i < 50; ++i) {
    const double step =
        (anomaly - e * std::sin(anomaly) - mean_anomaly) / (1 - e * std::cos(anomaly));
    anomaly -= step;
    if (std::abs(step) < 1e-14) break;
  }
  return anomaly;
}

template <class T>
Kernel kernel_for(const Binding& op) {
  return [count = element_count(op.input().shape()).value(),
          e = op.number("eccentricity")](const Buffers& buffers) {
    const T* x = buffers.input<T>();
    T* y = buffers.output<T>();
    parallel_for(count, /*item_cost=*/100, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i)
        y[i] = static_cast<T>(solve_kepler(static_cast<double>(x[i]), e));
    });
  };
}

Kernel kernel(Binding& op) {
  return op.input().dtype() == float64 ? kernel_for<double>(op) : kernel_for<float>(op);
}

// The calls that check_op tries: one to compute, and one to refuse.
Samples samples(Sampler& random) {
  return {{.inputs = {random.floats({2, 3})}, .attrs = {{"eccentricity", 0.6}}},
          {.inputs = {random.floats({4})},
           .attrs = {{"eccentricity", 1.5}},
           .error = "must be in [0, 1)"}};
}

void register_kepler() {
  register_op({
      .name = "orbit.kepler",
      .summary = "The eccentric anomaly of an orbit at each mean anomaly.",
      .inputs = {{"mean_anomaly"}},
      .domain = Domain::floating,
      .attrs = {{"eccentricity", AttrType::number}},
      .infer = infer,
      .vjp = gradient,
      .kernel = kernel,
      .samples = samples,
  });
}

Var kepler(Var mean_anomaly, double eccentricity) {
  return apply_op("orbit.kepler", {mean_anomaly}, {{"eccentricity", eccentricity}});
}

bool report(const char* claim, bool holds) {
  std::printf("%s: %s\n", claim, holds ? "yes" : "NO");
  return holds;
}

}  // namespace

int main() try {
  register_kepler();

  constexpr double e = 0.6;
  Graph graph;
  const Var mean_anomaly = graph.input("mean_anomaly", float64, {"n"});
  const Var anomaly = kepler(mean_anomaly, e);

  const Tensor points = Tensor::from<double>({5}, {-2, 0, 0.3, 1.5, 9});
  const Feeds feeds = {{mean_anomaly, points}};
  Interpreter interpreter(graph);
  const Tensor result = interpreter.run(anomaly, feeds);
  std::printf("E = %s\n", to_string(result).c_str());
  const Var residual = max(abs(anomaly - e * sin(anomaly) - mean_anomaly));
  const bool solves =
      report("solves the equation", interpreter.run(residual, feeds).item() < 1e-12);

  // This checks the gradients, the other float types, saving and loading, and more.
  const std::vector<std::string> failures = check_op("orbit.kepler");
  for (const std::string& failure : failures) std::puts(failure.c_str());
  return report("passes check_op", failures.empty()) && solves ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
