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

TEST_CASE("a scan counts the work of each step, a branch its larger side, a loop one trip") {
  Graph graph;
  const Var x = graph.input("x", float32, {4, 4});
  const auto flops = [&](const Vars& results) {
    double total = 0;
    for (const KernelCall& call : Interpreter(graph).prepare({{x}, {}, results}).calls())
      total += call.flops;
    return total;
  };
  constexpr double product = 2 * 4 * 4 * 4;
  const auto times_x = [&](const Vars& state) { return Vars{matmul(state[0], x)}; };
  const auto five_steps = [&] {
    const auto step = [&](const Vars& carry, const Vars&) {
      return ScanResult{times_x(carry), {}};
    };
    return scan({x}, {}, step, {.length = 5}).carry;
  };
  CHECK(flops(five_steps()) == 5 * product);
  CHECK(flops(cond(sum(x) > 0, [&] { return times_x({x}); }, five_steps)) == 5 * product);
  CHECK(flops(while_loop(
            {x}, [](const Vars& state) { return sum(state[0]) < 9; }, times_x)) == product);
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
