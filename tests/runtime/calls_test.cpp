// What a plan tells about itself.
#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("a plan lists the calls of a run, without those that prepare weights") {
  Graph graph;
  const Var x = graph.input("x", float32, {8, 64});
  const Var w = graph.parameter("w", float32, {64, 32}, init::normal());
  const Plan plan = Interpreter(graph).prepare({{x}, {}, {matmul(x, exp(w)).named("y")}});
  CHECK(plan.is_complete());
  REQUIRE(plan.calls().size() == 1);
  CHECK(plan.calls()[0].node == "\"y\"");
  CHECK(plan.calls()[0].flops == 2 * 8 * 64 * 32);
}

TEST_CASE("calls after a shape that depends on a value are listed once a run has seen it") {
  Graph graph;
  const Var x = graph.input("x", float32, {3});
  Plan plan = Interpreter(graph).prepare({{x}, {}, {exp(boolean_mask(x, x > 0))}});
  const auto has_exp = [&] { return std::ranges::count(plan.calls(), "exp", &KernelCall::op) > 0; };
  CHECK_FALSE(plan.is_complete());
  CHECK_FALSE(has_exp());
  plan.run(std::vector{tensor({3}, {1, -1, 2})});
  CHECK(has_exp());
}

TEST_CASE("a graph that was differentiated refuses another mode after saving or simplifying") {
  Graph graph;
  const Var x = graph.input("x", float32, {4});
  const Var y = dropout(x, {.training = true});
  graph.set_outputs({y, grad(y * x, x)});
  for (const Graph& copy : {from_json(to_json(graph)), simplify(graph)})
    CHECK_THROWS_WITH(for_inference(copy), mentions("its gradient has been taken already"));
}
