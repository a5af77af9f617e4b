// Runs that are cancelled, or pass their deadline.
#include <thread>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace time_limit_test {

using namespace pullback;
using namespace pullback::testing;
using namespace std::chrono_literals;

template <class Body>
std::string stopped(const Body& body) try {
  body();
  return "it ran to its end";
} catch (const LimitError& error) {
  return error.limit() == Limit::time ? error.what() : "another limit";
}

TEST_CASE("a loop that never ends stops at its deadline, or when another thread asks") {
  const std::int64_t size = GENERATE(1, 5000);
  Graph graph;
  const Var step = graph.input("step", float64, {}),
            count = graph.state("count", Tensor::scalar(0));
  const Var last = while_loop(
      {full(graph, float64, {size}, 0)}, [](const Vars& x) { return max(x[0]) < 3; },
      [&](const Vars& x) { return Vars{x[0] + step}; })[0];
  Interpreter interpreter(graph);
  const auto run_with = [&](double value) {
    return interpreter.run({last, grad(last, step)}, {{step, Tensor::scalar(value)}},
                           {{count, count + 1}});
  };
  {
    const TimeLimit limit(20ms);
    const TimeLimit inner(1h);
    CHECK_THAT(stopped([&] { run_with(0); }), mentions("the time limit of 0.02 s has passed"));
  }
  {
    std::stop_source source;
    const TimeLimit limit(source.get_token());
    const std::jthread other([&] {
      std::this_thread::sleep_for(20ms);
      source.request_stop();
    });
    CHECK_THAT(stopped([&] { run_with(0); }), mentions("cancelled"));
  }
  CHECK(count.value().item() == 0);
  CHECK(run_with(1)[1].item() == 3 * double(size));
  CHECK(count.value().item() == 1);
}

TEST_CASE("a training step that is cancelled after any of its kernels is all or nothing") {
  const auto trained = [](int cancel_after, int& kernels) {
    Graph graph;
    const Var x = graph.input("x", float32, {4, 8});
    const Var w = graph.parameter("w", float32, {8, 8}, init::normal());
    const Var b = graph.parameter("b", float32, {8}, init::normal());
    std::stop_source source;
    const auto observer = [&](const KernelCall&, std::chrono::nanoseconds) {
      if (++kernels == cancel_after) source.request_stop();
    };
    Trainer trainer(graph, sum(tanh(matmul(x, w) + b)), {.observer = observer});
    const std::vector<Tensor> batch = {Tensor::full(float32, {4, 8}, 0.25)};
    int steps = 0;
    stopped([&] {
      const TimeLimit limit(source.get_token());
      for (; steps < 2; ++steps) trainer.step(batch);
    });
    for (; steps < 2; ++steps) trainer.step(batch);
    return std::vector{w.value(), b.value()};
  };
  int total = 0;
  const std::vector<Tensor> whole = trained(0, total);
  REQUIRE(total > 8);
  for (int after = 1; after <= total; ++after) {
    int kernels = 0;
    CHECK(trained(after, kernels) == whole);
  }
}

}  // namespace time_limit_test
