// How plans treat weights: updated where they lie, or derived from once for all plans.
#include <thread>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("an element-wise update overwrites the weight, and no copy of it") {
  Graph graph;
  const Var w = graph.parameter("w", tensor({3}, {1, 2, 3}));
  const std::vector<Update> updates = {{w, w * 2 + 1}};
  Interpreter interpreter(graph);
  const Tensor before = w.value().owned();
  interpreter.run(Vars{}, {}, updates);
  const void* const memory = w.value().data();
  interpreter.run(Vars{}, {}, updates);
  CHECK(w.value().data() == memory);
  check_close(w.value(), {3}, {7, 11, 15});
  check_close(before, {3}, {1, 2, 3});
}

TEST_CASE("updates in place read old values, in whatever order they come") {
  Graph graph;
  const Var a = graph.parameter("a", tensor({2}, {1, 2}));
  const Var b = graph.parameter("b", tensor({2}, {10, 20}));
  const Var c = graph.parameter("c", tensor({2}, {5, 6}));
  const Var d = graph.parameter("d", tensor({2}, {7, 8}));
  const Var next_d = d + 1;
  const std::vector<Update> updates = {{a, a + b}, {b, a - b}, {c, c * 2}, {d, next_d}};
  const Var late = sum(a * b) + sum(next_d * d);
  const auto results = Interpreter(graph, {.poison_memory = true}).run({late, c}, {}, updates);
  check_close(results[0], {}, {50 + 56 + 72});
  check_close(results[1], {2}, {5, 6});
  check_close(a.value(), {2}, {11, 22});
  check_close(b.value(), {2}, {-9, -18});
  check_close(c.value(), {2}, {10, 12});
  check_close(d.value(), {2}, {8, 9});
}

TEST_CASE("a run that fails after an update could have been made leaves the weight alone") {
  Graph graph;
  const Var w = graph.parameter("w", tensor({2}, {1, 2}));
  const Var next = w + 1;
  const Var index = graph.input("index", int64, {1});
  const Var picked = gather(w, index);
  Interpreter interpreter(graph);
  CHECK_THROWS_AS(interpreter.run({picked}, {{index, tensor({1}, {2}, int64)}}, {{w, next}}),
                  Error);
  check_close(w.value(), {2}, {1, 2});
  check_close(interpreter.run({picked}, {{index, tensor({1}, {1}, int64)}}, {{w, next}})[0], {1},
              {2});
  check_close(w.value(), {2}, {2, 3});
}

TEST_CASE("what comes from weights alone is computed once for all shapes and interpreters") {
  const bool frozen = GENERATE(false, true);
  Graph graph;
  const Var x = graph.input("x", float32, {"batch", 40});
  const Var w = graph.parameter("w", tensor({40, 40}, Numbers(1600, 4)));
  const Var other = graph.parameter("other", tensor({40}, Numbers(40, 0)));
  if (frozen) graph.freeze(w);
  const Var y = sum(matmul(x, sqrt(w)) + exp(other));
  int roots = 0, exponentials = 0;
  const InterpreterOptions options = {.observer = [&](const KernelCall& call, auto /*time*/) {
    roots += call.op.find("sqrt") != std::string::npos;
    exponentials += call.op.find("exp") != std::string::npos;
  }};
  Interpreter first(graph, options), second(graph, options);
  const auto ones = [&](std::int64_t rows) {
    return Feeds{{x, tensor({rows, 40}, Numbers(rows * 40, 1))}};
  };
  CHECK(first.run(y, ones(16)).item() == 16 * 40 * 81);
  CHECK(first.run(y, ones(24)).item() == 24 * 40 * 81);
  CHECK(second.run(y, ones(32)).item() == 32 * 40 * 81);
  CHECK((roots == 1 && exponentials == 1));
  if (frozen) return;

  graph.set_value(w, tensor({40, 40}, Numbers(1600, 9)));
  CHECK(second.run(y, ones(32)).item() == 32 * 40 * 121);
  CHECK(first.run(y, ones(16)).item() == 16 * 40 * 121);
  CHECK((roots == 2 && exponentials == 1));
}

TEST_CASE("values that differ only in a constant or an attribute are not taken for one another") {
  Graph graph;
  const Var w = graph.parameter("w", tensor({2, 2}, {1, 2, 3, 4}));
  Interpreter interpreter(graph);
  check_close(interpreter.run(w * 2), {2, 2}, {2, 4, 6, 8});
  check_close(interpreter.run(w * 3), {2, 2}, {3, 6, 9, 12});
  check_close(interpreter.run(sum(w, {{0}})), {2}, {4, 6});
  check_close(interpreter.run(sum(w, {{1}})), {2}, {3, 7});
}

TEST_CASE("threads that start on one model at once all get its derived weights") {
  Graph graph;
  const Var x = graph.input("x", float32, {"batch", 64});
  const Var y = sum(matmul(x, sqrt(graph.parameter("w", tensor({64, 64}, Numbers(4096, 4))))));
  std::vector<double> sums(4);
  std::vector<std::thread> threads;
  for (std::int64_t rows = 1; rows <= 4; ++rows) {
    threads.emplace_back([&, rows] {
      sums[rows - 1] =
          Interpreter(graph).run(y, {{x, tensor({rows, 64}, Numbers(rows * 64, 1))}}).item();
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(sums == Numbers{8192, 16384, 24576, 32768});
}

TEST_CASE("a plan sees a frozen weight that a graph which shares it has trained") {
  Graph model;
  model.set_outputs({(model.parameter("w", tensor({}, {1})) * 10).named("y")});
  const Graph training = for_training(model);
  model.freeze(model["w"]);
  Interpreter interpreter(model);
  CHECK(interpreter.run(model["y"]).item() == 10);
  Interpreter(training).run(Vars{}, {}, {{training["w"], training["w"] + 1}});
  CHECK(interpreter.run(model["y"]).item() == 20);
}

TEST_CASE("a factor for each column of a product follows later changes of it and of the weights") {
  Graph graph;
  const Var x = graph.input("x", float32, {1, 2});
  const Var w = graph.parameter("w", tensor({2, 2}, {1, 2, 3, 4}));
  const Var factor = graph.parameter("factor", tensor({2}, {10, -1}));
  const Var y = matmul(x, w, {.transpose_b = true, .bias = graph.constant(tensor({2}, {1, 2}))});
  const Var scaled = y * factor;
  Interpreter interpreter(graph);
  const Feeds feeds = {{x, tensor({1, 2}, {1, 1})}};
  CHECK(interpreter.run(scaled, feeds) == tensor({1, 2}, {40, -9}));
  graph.set_value(factor, tensor({2}, {2, 3}));
  CHECK(interpreter.run(scaled, feeds) == tensor({1, 2}, {8, 27}));
  graph.set_value(w, tensor({2, 2}, {0, 1, 1, 1}));
  CHECK(interpreter.run(scaled, feeds) == tensor({1, 2}, {4, 12}));
}
