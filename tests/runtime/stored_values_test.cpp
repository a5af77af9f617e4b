// What runs store, and what gradients reach, after a graph has been transformed.
#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

// "y" normalises "x" by float32 statistics that start at 0 and 1.
Graph normalizing(DType dtype) {
  Graph graph;
  const Var x = graph.input("x", dtype, {2, 1});
  const Var one = graph.constant(tensor({1}, {1}));
  const Var mean = graph.state("mean", tensor({1}, {0}));
  const Var variance = graph.state("variance", tensor({1}, {1}));
  graph.set_outputs({batch_norm(x, one, one, mean, variance, {.epsilon = 0}).named("y")});
  return graph;
}

void check_training_step(const Graph& training) {
  const Var x = training["x"];
  check_close(Interpreter(training).run(training["y"], {{x, tensor({2, 1}, {1, 3}, x.dtype())}}),
              {2, 1}, {0, 2});
  check_close(training["mean"].value(), {1}, {0.2});
}

}  // namespace

TEST_CASE("batch norm follows the mode when its statistics are narrower than x") {
  check_training_step(for_training(normalizing(float64)));
  check_training_step(for_training(simplify(normalizing(float64))));
}

TEST_CASE("a model that has been in both modes updates its statistics in training") {
  check_training_step(for_training(for_inference(for_training(normalizing(float32)))));
}

TEST_CASE("a gradient that failed does not keep the mode from changing") {
  Graph graph = normalizing(float32);
  const auto scaled = [&](const Vars& xs) { return Vars{xs[0] * graph["x"]}; };
  const auto unchanged = [](const Vars&, const Vars&, const Vars& dys) { return dys; };
  const Var without_rule = custom_gradient({graph["x"]}, scaled, unchanged)[0];
  CHECK_THROWS_WITH(grad(dropout(without_rule), graph["x"]), mentions("no rule for it"));
  check_training_step(for_training(graph));
}

TEST_CASE("a subgraph leaves out the updates of state that lies before its inputs") {
  const Graph training = for_training(normalizing(float32));
  const Graph rest = subgraph(training, {training["y"]}, {training["y"] * 2});
  CHECK(rest.variables(VarKind::state).empty());
  CHECK(numbers(rest.outputs()[0], {{rest["y"], tensor({2, 1}, {1, 3})}}) == Numbers{2, 6});
}

TEST_CASE("state keeps its own update when uses are replaced") {
  Graph graph;
  const Var fixed = graph.state("fixed", tensor({}, {5}));
  const Var count = graph.state("count", tensor({}, {1}));
  graph.set_update(count, count + 1);
  graph.set_outputs({-count});

  const Graph switched = replace_uses(graph, count, fixed);
  CHECK(Interpreter(switched).run(switched.outputs()[0]).item() == -5);
  CHECK(switched["fixed"].value().item() == 5);

  const Graph scaled = replace_uses(graph, count, count * 10);
  CHECK(Interpreter(scaled).run(scaled.outputs()[0]).item() == -10);
  CHECK(scaled["count"].value().item() == 11);
}

TEST_CASE("folding parameters does not open a stopped gradient") {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  const Var w = graph.parameter("w", tensor({}, {3}));
  graph.set_outputs({x * w * stop_gradient(w)});
  const Graph folded = simplify(graph, {.fold_parameters = true});
  CHECK(folded.parameters().size() == 1);
  CHECK(numbers(grad(folded.outputs()[0], folded["w"]), {{folded["x"], tensor({}, {2})}}) ==
        Numbers{6});
}

TEST_CASE("the mode can change once no gradient is left in the graph") {
  Graph graph = normalizing(float32);
  const Var x = graph["x"];
  const Var y = graph["y"];
  SECTION("after a failed hvp") {
    CHECK_THROWS_WITH(hvp(y, {x}, {graph.constant(tensor({3}, {1, 2, 3}))}), mentions("shape"));
  }
  SECTION("after a failed body") {
    CHECK_THROWS_WITH(
        cond(
            sum(x) > 0, [&] { return Vars{grad(y, x)}; }, [&] { return Vars{sum(x)}; }),
        mentions("must agree"));
  }
  SECTION("after subgraph") {
    grad(y, x);
    graph = subgraph(graph, {x}, {y});
  }
  SECTION("after simplify") {
    grad(y, x);
    graph = simplify(graph);
  }
  check_training_step(for_training(graph));
}

TEST_CASE("a gradient keeps the mode from changing when it is in a body, or of constants alone") {
  Graph graph;
  const Var x = graph.input("x", float32, {4});
  const Var y = dropout(x);
  const auto in_branch = [&](const std::function<Var()>& build) {
    return cond(sum(x) > 0, [&] { return Vars{build()}; }, [&] { return Vars{x}; })[0];
  };
  SECTION("of constants") { graph.set_outputs({y, grad(y, x)}); }
  SECTION("in a body") {
    graph.set_outputs({y, in_branch([&] { return grad(y * x, x); })});
  }
  SECTION("in a body with its dropout") {
    graph.set_outputs({in_branch([&] { return grad(dropout(x) * x, x); })});
  }
  CHECK_THROWS_WITH(for_training(graph), mentions("its gradient has been taken already"));
  CHECK_THROWS_WITH(for_training(simplify(graph)), mentions("its gradient has been taken already"));
}

TEST_CASE("state that only an overridden update reads stays as it is") {
  Graph graph;
  const Var s = graph.state("s", tensor({}, {1}));
  const Var t = graph.state("t", tensor({}, {1}));
  graph.set_update(t, t + 1);
  graph.set_update(s, s + t);
  Interpreter(graph).run({s}, {}, {{s, s * 5}});
  CHECK(s.value().item() == 5);
  CHECK(t.value().item() == 1);
}

TEST_CASE("a feed that lies in a stored value is read as it was before the update") {
  Graph graph;
  const Var x = graph.input("x", float32, {2});
  const Var a = graph.state("a", tensor({2}, {1, 2}));
  Plan plan = Interpreter(graph).prepare({{x}, {}, {x}, {{a, a + 1}}});
  CHECK(plan.run(std::span(&a.value(), 1))[0] == tensor({2}, {1, 2}));
  CHECK(plan.run(std::vector{Tensor::borrow(float32, {2}, a.value().data())})[0] ==
        tensor({2}, {2, 3}));
  CHECK(a.value() == tensor({2}, {3, 4}));
}
