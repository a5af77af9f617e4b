#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

// x * x, with a gradient rule of the test's choice.
Var squared(Var x, const std::string& name, const std::function<Var(Var x, Var dy)>& rule) {
  register_op({
      .name = name,
      .inputs = {{"x"}},
      .vjp = [rule](const Backward& op) -> Gradients { return {rule(op.input(), op.grad())}; },
      .expand = [](const Node& op) -> Results { return {op.input() * op.input()}; },
  });
  return apply_op(name, {x});
}

}  // namespace

TEST_CASE("a gradient that is slightly wrong is caught, with its op and its worst element") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n", 2});
  const Var bad = squared(tanh(x) + x, "test.off_above_two", [](Var v, Var dy) {
    return dy * v * where(v > 2, full_like(v, 2.001), 2);
  });
  const GradcheckReport report =
      gradcheck({exp(bad.named("culprit") / 9)}, {{x, tensor({2, 2}, {0.1, 0.2, 3, 0.4})}});
  CHECK_FALSE(report.passed);
  CHECK(report.faulty_op == "test.off_above_two");
  CHECK(report.faulty_node == "culprit");
  CHECK(report.results.at(0).worst_index == Ints{1, 0});
  CHECK(report.results[0].symbolic / report.results[0].numerical == Approx(1.0005).epsilon(1e-6));
  CHECK_THAT(to_string(report),
             mentions("The gradient of test.off_above_two is wrong, at \"culprit\"."));
}

TEST_CASE("a rule that is right but cannot be differentiated again fails at second order") {
  Graph graph;
  const Var y =
      squared(graph.parameter("w", tensor({3}, {1, 2, 3})), "test.opaque_rule", [](Var v, Var dy) {
        return dy * custom_gradient(
                        {v}, [](const Vars& x) { return Vars{2 * x[0]}; },
                        [](auto&, auto&, const Vars& g) { return g; })[0];
      });
  CHECK(gradcheck({y}, {}).passed);
  CHECK(gradcheck({y}, {}, {.order = 2}).faulty_op == "test.opaque_rule");
}

TEST_CASE("kinks, ties, jumps and stopped gradients raise no alarm") {
  Graph graph;
  const Var x = graph.parameter("x", tensor({1, 6}, {0, 0, 1, 1, 1e-7, -2}, float64));
  for (const Var y : {relu(x), maxout(x), max(x), maximum(x, 1), x * floor(x), x * stop_gradient(x),
                      square(relu(x))}) {
    const GradcheckReport report = gradcheck({y}, {}, {.order = 2});
    INFO(y.name() << "\n" << to_string(report));
    CHECK(report.passed);
  }
  CHECK(gradcheck({relu(x)}, {}).results.at(0).skipped == 2);
}

TEST_CASE("a kink does not hide a wrong gradient, and neither does NaN") {
  Graph graph;
  const Var x = graph.parameter("x", Tensor(float64, {3}));
  const Var wrong =
      squared(x + 1, "test.twice_too_steep", [](Var v, Var dy) { return 4 * v * dy; });
  CHECK(gradcheck({relu(wrong - 1)}, {}).faulty_op == "test.twice_too_steep");
  CHECK_FALSE(gradcheck({log(x - 1)}, {}).passed);
}

TEST_CASE("large tensors are sampled, and the graph is left alone") {
  Graph graph;
  const Var w = graph.parameter("w", float32, {100, 100}, init::normal());
  const Var calls = graph.state("calls", tensor({}, {1}));
  graph.set_update(calls, calls + 1);
  const Var y = tanh(w) * calls;
  const std::string before = to_string(graph);
  const GradcheckReport report = gradcheck({y}, {}, {.max_elements = 5});
  CHECK(report.passed);
  CHECK(report.results.at(0).checked == 5);
  CHECK(calls.value().item() == 1);
  CHECK(to_string(graph) == before);
  CHECK_THROWS_WITH(gradcheck({y}, {}, {.wrt = {y}}), mentions("cannot vary the result"));
}

TEST_CASE("a gradient that is stopped inside a body raises no alarm, and hides no wrong rule") {
  Graph graph;
  const Var x = graph.parameter("x", tensor({2}, {0.7, -1.1}, float64));
  const auto in_bodies = [&](const std::function<Var(Var)>& f) {
    const auto step = [&](const Vars& state) { return Vars{f(state[0]) + x}; };
    const auto branch = [&](const Vars& state) {
      return cond(sum(state[0]) < 9, [&] { return step(state); }, [&] { return state; });
    };
    return Vars{
        branch({x})[0],
        scan({x}, {}, [&](auto& state, auto&) { return ScanResult{branch(state)}; }, {3}).carry[0],
        while_loop({x}, [](auto& state) { return sum(state[0]) < 9; }, step, {3})[0]};
  };
  for (const Var y : in_bodies([](Var v) { return tanh(v) * stop_gradient(v); })) {
    const GradcheckReport report = gradcheck({y}, {}, {.order = 2});
    INFO(y.name() << "\n" << to_string(report));
    CHECK(report.passed);
    CHECK(report.results.at(0).checked == 2);
  }
  squared(x, "test.half_as_steep", [](Var v, Var dy) { return v * dy; });
  const auto wrong = [](Var v) {
    return apply_op("test.half_as_steep", {tanh(v)}) * stop_gradient(v);
  };
  for (const Var y : in_bodies(wrong))
    CHECK(gradcheck({y}, {}).faulty_op == y.producer().op().name);
}

TEST_CASE("a setting that is fed is held, so its op is neither suspected nor blamed") {
  Graph graph;
  const Var x = graph.input("x", float32, {1, 1, 4});
  const Var roi = graph.input("roi", float32, {2});
  const Var y = apply_op("resize", {x, Var(), Var(), roi},
                         {{"size", 3}, {"mode", "linear"}, {"coordinates", "tf_crop_and_resize"}});
  const Feeds feeds = {{x, tensor({1, 1, 4}, {1, 2, 4, 8})}, {roi, tensor({2}, {0.1, 0.8})}};
  CHECK(gradcheck({y * sum(roi)}, feeds, {.order = 2}).passed);
  const Var wrong = squared(y, "test.flat", [](Var /*v*/, Var dy) { return dy; });
  CHECK(gradcheck({wrong}, feeds).faulty_op == "test.flat");
}

TEST_CASE("the padding row of an embedding raises no alarm") {
  Graph graph;
  const Var table = graph.parameter("table", float32, {3, 2}, init::normal());
  const Var rows = embedding(table, graph.constant(tensor({3}, {0, 1, 0}, int64)), {0});
  const GradcheckReport report = gradcheck({tanh(rows) * sum(table)}, {}, {.order = 2});
  INFO(to_string(report));
  CHECK(report.passed);
  CHECK(report.results[0].checked == 6);
}
