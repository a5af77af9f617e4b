#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace lifetime_test {

Graph doubling() {
  Graph graph;
  graph.set_outputs({(graph.input("x", float32, {2}) * 2).named("y")});
  return graph;
}

TEST_CASE("a handle that has outlived its graph throws, whatever graph came after") {
  const Var y = doubling()["y"];
  const Node node = doubling()["y"].producer();
  const Graph others[] = {doubling(), doubling()};
  CHECK_THROWS_WITH(y.name(), mentions("outlived its graph"));
  CHECK_THROWS_WITH(y.graph(), mentions("outlived its graph"));
  CHECK_THROWS_WITH(y + others[0]["x"], mentions("outlived its graph"));
  CHECK_THROWS_WITH(Interpreter(others[0]).run(y), mentions("outlived its graph"));
  CHECK_THROWS_WITH(node.op(), mentions("outlived its graph"));
  for (const Graph& other : others) CHECK(y != other["y"]);
}

TEST_CASE("assigning to a graph ends its handles, unless an interpreter still has it") {
  Graph graph = doubling();
  const Var old = graph["y"];
  graph = simplify(graph);
  CHECK_THROWS_WITH(grad(old, graph["x"]), mentions("outlived its graph"));

  const Var x = graph["x"];
  const Var y = graph["y"];
  Interpreter interpreter(graph);
  graph = Graph();
  CHECK(interpreter.run(y, {{x, tensor({2}, {1, 2})}}) == tensor({2}, {2, 4}));
}

TEST_CASE("a scope may outlive its graph's owner") {
  Graph graph;
  {
    const NameScope scope = graph.scope("block");
    graph = doubling();
  }
  CHECK(graph.input("z", float32, {}).name() == "z");
}

}  // namespace lifetime_test
