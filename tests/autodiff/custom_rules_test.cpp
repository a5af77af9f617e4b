#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace custom_rules_test {

// Solves w = g - rate w by iteration, which gives g / (1 + rate).
Var iterated(Var g, Var rate, const WhileLoopOptions& options) {
  return while_loop(
      {zeros_like(g)}, [&](const Vars& w) { return max(abs(w[0] * (1 + rate) - g)) > 1e-12; },
      [&](const Vars& w) { return Vars{(w[0] + g - rate * w[0]) / 2}; }, options)[0];
}

Var with_rule(Var x, const std::function<Var(Var)>& forward,
              const std::function<Var(Var x, Var g)>& backward) {
  return custom_gradient(
      {x}, [&](const Vars& xs) { return Vars{forward(xs[0])}; },
      [&](const Vars& xs, const Vars& /*ys*/, const Vars& g) {
        return Vars{backward(xs[0], g[0])};
      })[0];
}

TEST_CASE("forward mode agrees with a custom gradient that iterates to a tolerance") {
  for (const WhileLoopOptions& options : {WhileLoopOptions(), WhileLoopOptions{200}}) {
    Graph graph;
    const Var x = graph.input("x", float64, {"n"});
    const Var y = with_rule(
        x, [](Var each) { return each / 2; },
        [&](Var /*x*/, Var g) { return iterated(g, ones_like(g), options); });
    const Feeds feeds = {{x, tensor({2}, {0, 0}, float64)}};
    const Var v = graph.constant(tensor({2}, {1, -3}, float64));
    check_close(run(grad(y, x), feeds), {2}, {0.5, 0.5});
    check_close(run(jvp({y}, {x}, {v})[0], feeds), {2}, {0.5, -1.5});
    // At the minimum, where the cotangent of y is zero.
    check_close(run(hvp(y * y, {x}, {v})[0], feeds), {2}, {0.5, -1.5});
  }
}

TEST_CASE("a custom gradient that iterates has derivatives by what it reads") {
  Graph graph;
  const Var x = graph.input("x", float64, {2});
  const Var y = with_rule(
      x, [](Var each) { return log1p(each); },
      [](Var at, Var g) { return iterated(g, at, {200}); });
  const Feeds feeds = {{x, tensor({2}, {0.25, 0.5}, float64)}};
  const Numbers second = {-1 / 1.5625, -1 / 2.25};
  check_close(run(hvp(y, {x}, {Var()})[0], feeds), {2}, second);
  check_close(run(grad(jvp({y}, {x}, {Var()})[0], x), feeds), {2}, second);
}

TEST_CASE("forward mode refuses a custom gradient that is not linear") {
  const std::function<Var(Var, Var)> rules[] = {
      [](Var /*x*/, Var g) { return clip(g, -1, 1); }, [](Var /*x*/, Var g) { return sign(g); },
      [](Var /*x*/, Var g) { return relu(g); },        [](Var x, Var g) { return g + x; },
      [](Var x, Var /*g*/) { return ones_like(x); },
  };
  for (const auto& rule : rules) {
    Graph graph;
    const Var x = graph.input("x", float32, {});
    const Var y = with_rule(x, [](Var each) { return each; }, rule);
    const Feeds feeds = {{x, tensor({}, {2})}};
    CHECK_NOTHROW(run(grad(y, x), feeds));
    CHECK_THROWS_WITH(run(jvp({y}, {x}, {Var()})[0], feeds), mentions("not linear"));
  }
}

TEST_CASE("a clipped gradient is differentiated as it is written") {
  Graph graph;
  const Var x = graph.constant(tensor({2}, {0.25, 3}));
  const Var y =
      with_rule(x, [](Var each) { return each; }, [](Var, Var g) { return clip(g, -1, 1); });
  CHECK(numbers(hvp(y * y, {x}, {full_like(x, 0.25)})[0]) == Numbers{0.5, 0});
}

TEST_CASE("a custom gradient that is linear by construction is transposed in one pass") {
  Graph graph;
  const Var x = graph.input("x", float32, {2});
  const auto series = [](Var at, Var g) {
    const auto step = [&](const Vars& w, const Vars& /*slices*/) {
      return ScanResult{{g + where(at > 0, w[0] * at, 0)}};
    };
    return scan({zeros_like(g)}, {}, step, {.length = 3}).carry[0];
  };
  const Var tangent = jvp({with_rule(x, [](Var each) { return each; }, series)}, {x}, {Var()})[0];
  CHECK_THAT(to_string(graph), !mentions("check_finite"));
  CHECK(numbers(tangent, {{x, tensor({2}, {2, -1})}}) == Numbers{7, 1});
}

TEST_CASE("a loop that counts its trips is linear by construction too") {
  Graph graph;
  const Var x = graph.constant(tensor({}, {2}));
  const auto series = [](Var at, Var g) {
    return while_loop(
        {full(g.graph(), int64, {}, 0), g}, [](const Vars& state) { return state[0] < 2; },
        [&](const Vars& state) { return Vars{state[0] + 1, g + at * state[1]}; }, {9})[1];
  };
  const Var tangent = jvp({with_rule(x, [](Var each) { return each; }, series)}, {x}, {Var()})[0];
  CHECK_THAT(to_string(graph), !mentions("check_finite"));
  CHECK(numbers(tangent) == Numbers{7});
}

TEST_CASE("a large linear part of a custom gradient does not hide one that clips") {
  Graph graph;
  const Var x = graph.constant(tensor({2}, {1, 1}));
  const auto rule = [](Var /*x*/, Var g) {
    return concat({1000 * narrow(g, 0, 0, 1), clip(narrow(g, 0, 1, 1), -0.5, 0.5)});
  };
  const Var y = with_rule(x, [](Var each) { return each; }, rule);
  CHECK_THROWS_WITH(run(jvp({y}, {x}, {Var()})[0]), mentions("not linear"));
}

TEST_CASE("a user's op whose rule iterates has forward mode too") {
  static const OpDef& op = register_op({
      .name = "test.iterated_half",
      .inputs = {{"x"}},
      .vjp = [](const Backward& node) -> Gradients {
        return {iterated(node.grad(), ones_like(node.grad()), {200})};
      },
      .expand = [](const Node& node) -> Results { return {node.input() / 2}; },
  });
  Graph graph;
  const Var x = graph.constant(tensor({}, {3}, float64));
  check_close(run(jvp({apply_op(op.name, {x})}, {x}, {Var()})[0]), {}, {0.5});
}

}  // namespace custom_rules_test
