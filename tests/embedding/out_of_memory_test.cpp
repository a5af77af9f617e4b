// Any allocation may fail. The call then throws a LimitError, and can be made again.
#include "embedding/model.hpp"
#include "support/allocations.hpp"
#include "support/run.hpp"

namespace out_of_memory_test {

using namespace pullback;
using namespace pullback::testing;

// Fails allocations throughout `call`, one per attempt, and checks with `is_intact` after each
// failure. `set_up` runs before each attempt. PULLBACK_FAILURES asks for more attempts.
void fail_throughout(const std::function<void()>& set_up, const std::function<void()>& call,
                     const std::function<bool()>& is_intact) {
  set_up();
  call();
  set_up();
  const std::int64_t count = count_allocations(call);
  const char* wanted = std::getenv("PULLBACK_FAILURES");
  const std::int64_t attempts = std::min<std::int64_t>(count, wanted ? std::stoi(wanted) : 12);
  std::int64_t failures = 0;
  for (std::int64_t attempt = 0; attempt < attempts; ++attempt) {
    const std::int64_t index = attempt * (count - 1) / std::max<std::int64_t>(attempts - 1, 1);
    CAPTURE(index, count);
    set_up();
    try {
      // It may also get by without: a constant is left unfolded, or a sort needs no buffer.
      with_failing_allocation(index, call);
    } catch (const LimitError& error) {
      ++failures;
      REQUIRE_THAT(error.what(), mentions("out of memory"));
      REQUIRE(is_intact());
    }
  }
  CHECK(failures > attempts / 2);
}

TEST_CASE("differentiation that runs out of memory leaves the graph as it was") {
  const Graph original = varied_model();
  const std::string text = to_string(original);
  Graph graph;
  Vars ys, xs;
  const Vars seeds = {Var()};
  const auto set_up = [&] {
    graph = original.clone();
    ys = {graph["logits"]};
    xs = graph.parameters();
  };
  fail_throughout(set_up, [&] { vjp(ys, xs, seeds); }, [&] { return to_string(graph) == text; });
}

TEST_CASE("a transformation that runs out of memory leaves its source as it was") {
  const Graph graph = varied_model();
  const std::string text = to_string(graph);
  fail_throughout([] {}, [&] { simplify(for_training(graph), {.fold_parameters = true}); },
                  [&] { return to_string(graph) == text; });
}

TEST_CASE("an interpreter that ran out of memory runs the next time") {
  const Graph graph = varied_model();
  const std::vector<Tensor> expected = predict(graph, 2, 1);
  const Feeds feeds = {{graph["x"], images(2)}};
  Interpreter interpreter(graph);
  fail_throughout([&] { interpreter = Interpreter(graph, {.threads = 2}); },
                  [&] { interpreter.run(graph.outputs(), feeds); },
                  [&] { return interpreter.run(graph.outputs(), feeds) == expected; });
}

TEST_CASE("a training step that runs out of memory changes nothing") {
  const Graph original = varied_model();
  const std::vector<Tensor> batch = {images(2), tensor({2}, {1, 4}, int64)};
  Graph graph;
  std::optional<Trainer> trainer;
  const auto set_up = [&] {
    graph = original.clone();
    trainer.emplace(graph, Loss::cross_entropy());
  };
  set_up();
  trainer->step(batch);
  const std::string trained = to_json(graph);
  fail_throughout(
      set_up, [&] { trainer->step(batch); },
      [&] {
        trainer->step(batch);
        return trainer->steps() == 1 && to_json(graph) == trained;
      });
}

}  // namespace out_of_memory_test
