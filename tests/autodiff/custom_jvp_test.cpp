#include <cmath>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace custom_jvp_test {

using namespace pullback;
using namespace pullback::testing;

Var with_tangent(Var x, const std::function<Var(Var)>& forward,
                 const std::function<Var(Var x, Var y, Var dx)>& rule) {
  return custom_jvp(
      {x}, [&](const Vars& xs) { return Vars{forward(xs[0])}; },
      [&](const Vars& xs, const Vars& ys, const Vars& dxs) {
        return Vars{rule(xs[0], ys[0], dxs[0])};
      })[0];
}

Var forward(Var y, Var x) { return jvp({y}, {x}, {Var()})[0]; }

TEST_CASE("a custom tangent gives every order in both modes, after saving too") {
  Graph original;
  // Its own derivative is zero, so each order comes from the rule.
  with_tangent(
      original.input("x", float64, {"n"}), [](Var x) { return stop_gradient(exp(2 * x)); },
      [](Var /*x*/, Var y, Var dx) { return 2 * y * dx; })
      .named("y");
  original.set_outputs({original["y"]});
  const Graph graph = from_json(to_json(original));
  const Var x = graph["x"];
  const Feeds feeds = {{x, tensor({2}, {0, 0.5}, float64)}};
  for (int modes = 0; modes < 8; ++modes) {
    Var y = graph["y"];
    for (int order = 0; order < 3; ++order) {
      y = (modes >> order & 1) != 0 ? forward(y, x) : grad(y, x);
      const double factor = 2 << order;
      check_close(run(y, feeds), {2}, {factor, factor * std::exp(1)}, 1e-12);
    }
  }
}

TEST_CASE("a custom tangent may take integers, give several results and leave some at zero") {
  Graph graph;
  const Var x = graph.constant(tensor({2}, {1, 2}));
  const Vars ys = custom_jvp(
      {x, graph.constant(3)},
      [](const Vars& xs) { return Vars{xs[0] * xs[1], argmax(xs[0]), xs[0], xs[0]}; },
      [](const Vars& xs, const Vars& /*ys*/, const Vars& dxs) {
        return Vars{dxs[0] * xs[1], Var(), Var(), sum(dxs[0])};
      });
  CHECK(numbers(forward(ys[0] + ys[2], x)) == Numbers{3, 3});
  CHECK(numbers(forward(ys[3], x)) == Numbers{2, 2});
  CHECK(numbers(grad(ys[0] + ys[2] + ys[3], x)) == Numbers{5, 5});
}

TEST_CASE("reverse mode agrees with a custom tangent that iterates to a tolerance") {
  Graph graph;
  const Var x = graph.input("x", float64, {2});
  const auto halved = [](Var /*x*/, Var /*y*/, Var dx) {
    return while_loop(
        {zeros_like(dx)}, [&](const Vars& w) { return max(abs(2 * w[0] - dx)) > 1e-12; },
        [&](const Vars& w) { return Vars{w[0] + (dx - 2 * w[0]) / 4}; })[0];
  };
  const Var y = with_tangent(x, [](Var each) { return each / 2; }, halved);
  const Feeds feeds = {{x, tensor({2}, {0, 1}, float64)}};
  check_close(run(forward(y, x), feeds), {2}, {0.5, 0.5});
  check_close(run(grad(y, x), feeds), {2}, {0.5, 0.5});
}

TEST_CASE("reverse mode refuses a custom tangent that is not linear") {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  const Var y = with_tangent(
      x, [](Var each) { return each; }, [](Var, Var, Var dx) { return clip(dx, -0.5, 0.5); });
  const Feeds feeds = {{x, tensor({}, {2})}};
  CHECK(numbers(forward(y, x), feeds) == Numbers{0.5});
  CHECK_THROWS_WITH(run(grad(y, x), feeds), mentions("not linear"));
}

TEST_CASE("a custom tangent names the variable that it has no rule for") {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  const Var gain = graph.parameter("gain", tensor({}, {2}));
  const Var y = with_tangent(
      x, [&](Var each) { return each * gain; }, [&](Var, Var, Var dx) { return dx * gain; });
  CHECK(numbers(grad(y, x), {{x, tensor({}, {5})}}) == Numbers{2});
  CHECK_THROWS_WITH(grad(y, gain), mentions("\"gain\", whose gradient is wanted"));
  CHECK_THROWS_WITH(forward(y, gain), mentions("\"gain\", whose gradient is wanted"));
}

OpDef cube(std::string name, double slope) {
  return {
      .name = std::move(name),
      .inputs = {{"x"}},
      .domain = Domain::floating,
      .jvp = [slope](const Forward& op) -> Tangents {
        return {op.tangent() * slope * square(op.input())};
      },
      .expand = [](const Node& op) { return Results{stop_gradient(pow(op.input(), 3))}; },
      .samples = [](Sampler& make) { return Samples{{.inputs = {make.floats({2, 3})}}}; },
  };
}

TEST_CASE("an op with only a forward rule has gradients") {
  static const OpDef& op = register_op(cube("test.forward_cube", 3));
  Graph graph;
  const Var x = graph.constant(2.0);
  CHECK(numbers(grad(grad(apply_op(op.name, {x}), x), x)) == Numbers{12});
  CHECK(check_op(op.name).empty());
}

TEST_CASE("check_op finds a forward rule that disagrees with the gradient") {
  static const OpDef& op = []() -> const OpDef& {
    OpDef wrong = cube("test.wrong_forward_cube", 3.001);
    wrong.vjp = [](const Backward& node) -> Gradients {
      return {node.grad() * 3 * square(node.input())};
    };
    return register_op(wrong);
  }();
  const std::vector<std::string> failures = check_op(op.name);
  REQUIRE(failures.size() == 1);
  CHECK_THAT(failures[0], mentions("forward mode"));
}

}  // namespace custom_jvp_test
