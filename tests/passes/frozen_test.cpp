#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace frozen_test {

// y = x * (2 * w) + count, where w is 1 and each run adds sum(step) to the count.
Graph frozen_model() {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  const Var step = graph.input("step", float32, {});
  const Var w = graph.parameter("w", tensor({}, {1}));
  const Var count = graph.state("count", tensor({}, {0}));
  graph.set_update(count, count + step);
  graph.set_outputs({(x * w * (2 * w) + count).named("y")});
  freeze(graph, "*");
  return graph;
}

TEST_CASE("frozen variables can be unfrozen, with their updates, in every kind of copy") {
  const Graph model = frozen_model();
  Graph joined;
  splice(joined, model, {joined.input("x", float32, {}), joined.input("step", float32, {})});
  Graph copies[] = {simplify(model), subgraph(model, model.inputs(), model.outputs()),
                    std::move(joined)};
  for (Graph& copy : copies) {
    const Feeds feeds = {{copy["x"], tensor({}, {1})}, {copy["step"], tensor({}, {5})}};
    Interpreter interpreter(copy);
    CHECK(interpreter.run(copy["y"], feeds).item() == 2);
    CHECK(unfreeze(copy, "*").size() == 2);
    copy.set_value(copy["w"], tensor({}, {3}));
    CHECK(interpreter.run(copy["y"], feeds).item() == 18);
    CHECK(interpreter.run(copy["y"], feeds).item() == 23);
    CHECK(interpreter.run(grad(copy["y"], copy["w"]), feeds).item() == 12);
  }
}

TEST_CASE("frozen state whose update was cut off runs, but cannot be unfrozen") {
  const Graph model = frozen_model();
  Graph cut = subgraph(model, {model["x"]}, model.outputs());
  CHECK(numbers(cut["y"], {{cut["x"], tensor({}, {1})}}) == Numbers{2});
  CHECK_THROWS_WITH(unfreeze(cut, "*"), mentions("its update needs \"step\""));
  CHECK(cut.parameters().empty());
}

TEST_CASE("a frozen setting that is unfrozen and changed gives the new gradient") {
  Graph graph;
  const Var x = graph.input("x", float32, {2, 2, 2});
  const Var order = graph.state("order", tensor({3}, {0, 1, 2}, int64));
  graph.freeze(order);
  const Var seed = graph.constant(tensor({2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7}));
  const Var dx = grad(permute(x, order) * seed, x);
  const Feeds feeds = {{x, Tensor(float32, {2, 2, 2})}};
  CHECK(numbers(dx, feeds) == Numbers{0, 1, 2, 3, 4, 5, 6, 7});
  CHECK(Interpreter(graph).prepare({.inputs = {x}, .outputs = {dx}}).is_complete());
  graph.unfreeze(order);
  graph.set_value(order, tensor({3}, {1, 2, 0}, int64));
  CHECK(numbers(dx, feeds) == Numbers{0, 2, 4, 6, 1, 3, 5, 7});
}

TEST_CASE("a constant that has decided a shape cannot be unfrozen") {
  Graph graph;
  const auto number = [&](const char* name, double value) {
    return graph.constant(name, tensor({}, {value}));
  };
  range(number("start", 0), number("stop", 3), number("step", 1)).named("steps");
  CHECK_THROWS_WITH(graph.unfreeze(graph["stop"]), mentions("\"steps\" has taken its shape"));
}

TEST_CASE("a pattern unfreezes named constants, unless it matches frozen variables") {
  Graph graph;
  const Var table = graph.constant("layer/table", tensor({}, {2}));
  const Var w = graph.parameter("layer/w", tensor({}, {3}));
  graph.set_outputs({table * w * 5});
  freeze(graph, "*");
  CHECK(unfreeze(graph, "layer/*") == std::vector{w});
  CHECK(unfreeze(graph, "*") == std::vector{table});
  CHECK(graph.parameters() == std::vector{table, w});
}

}  // namespace frozen_test
