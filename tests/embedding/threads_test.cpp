// What several threads of a host may do at once. The tsan preset looks for races in these.
#include <future>
#include <latch>

#include "embedding/model.hpp"
#include "support/run.hpp"

namespace threads_test {

using namespace pullback;
using namespace pullback::testing;

// Starts `body(thread)` on all threads together, and gives the results.
template <class Body>
auto on_threads(int count, const Body& body) {
  std::latch start(count);
  std::vector<std::future<decltype(body(0))>> futures;
  for (int thread = 0; thread < count; ++thread) {
    futures.push_back(std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      return body(thread);
    }));
  }
  std::vector<decltype(body(0))> results;
  for (auto& future : futures) results.push_back(future.get());
  return results;
}

TEST_CASE("threads plan and run one loaded model at once, with the bits of a lone run") {
  const Graph model = from_json(to_json(varied_model()));
  const auto results = on_threads(
      6, [&](int thread) { return predict(model, 1 + 8 * (thread % 3), 1 + thread % 2); });
  for (int thread = 0; thread < 6; ++thread)
    CHECK(results[thread] == predict(model, 1 + 8 * (thread % 3), 1));
}

TEST_CASE("threads that share an interpreter take turns, and a plan refuses a second run") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"}),
            total = graph.state("total", Tensor::scalar(0.0F));
  const Var y = sum(x * x), next = total + y;
  Interpreter interpreter(graph, {.cached_plans = 2});
  const auto right = on_threads(4, [&](int thread) {
    bool is_right = true;
    for (int round = 0; round < 50; ++round) {
      const Feeds feeds = {{x, Tensor::full(float32, {thread + 1}, 1)}};
      is_right = interpreter.run({y}, feeds, {{total, next}})[0].item() == thread + 1 && is_right;
    }
    return is_right;
  });
  CHECK(right == std::vector<bool>(4, true));
  CHECK(total.value().item() == 500);

  const std::vector<Tensor> inputs = {Tensor::full(float32, {2}, 3)};
  std::optional<Plan> plan;
  std::string refusal;
  const auto intrude = [&](const KernelCall&, std::chrono::nanoseconds) {
    try {
      std::async(std::launch::async, [&] { plan->run(inputs); }).get();
    } catch (const Error& error) {
      refusal = error.what();
    }
  };
  plan = Interpreter(graph, {.observer = intrude}).prepare({{x}, {{"n", 2}}, {y}});
  CHECK(plan->run(inputs)[0].item() == 18);
  CHECK_THAT(refusal, mentions("running already"));
}

TEST_CASE("threads copy, transform, evaluate and save one model at once") {
  const Graph model = varied_model();
  const Dataset data = {{"x", images(2)}, {"target", tensor({2}, {1, 4}, int64)}};
  const auto read = [&](int) {
    return to_json(simplify(for_inference(model))) + to_onnx(model) + to_string(model.clone()) +
           std::to_string(evaluate(model, Loss::cross_entropy(), data).loss);
  };
  const std::vector<std::string> results = on_threads(3, read);
  CHECK(std::ranges::count(results, read(0)) == 3);
}

TEST_CASE("threads build and train clones of one model at once") {
  const Graph original = varied_model();
  const std::vector<Tensor> batch = {images(8), Tensor(int64, {8})};
  const auto train = [&](int thread) {
    register_op({.name = "test.negated_" + std::to_string(thread),
                 .inputs = {{"x"}},
                 .expand = [](const Node& op) -> Results { return {-op.input()}; }});
    const Graph model = original.clone();
    Trainer trainer(model, Loss::cross_entropy(), {.threads = 2});
    trainer.step(batch);
    trainer.step(batch);
    return to_json(model);
  };
  const std::string untrained = to_json(original);
  const std::vector<std::string> results = on_threads(3, train);
  CHECK(std::ranges::count(results, train(3)) == 3);
  CHECK(results[0] != untrained);
  CHECK(to_json(original) == untrained);
}

TEST_CASE("more threads than OpenBLAS has buffers solve at once") {
  Graph graph;
  const Var a = graph.parameter("a", float64, {150, 150}, init::constant(1));
  const Var x = graph.input("x", float64, {150, 150});
  const Var y = sum(solve(eye(graph, 150, {.dtype = float64}) * a, x));
  const auto results = on_threads(
      70, [&](int) { return Interpreter(graph, {.threads = 1}).run(y, {{x, a.value()}}).item(); });
  CHECK(std::ranges::count(results, 150.0 * 150) == 70);
}

}  // namespace threads_test
