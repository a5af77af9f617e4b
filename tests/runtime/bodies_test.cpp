// What a body shares with the graph around it: the mode, state, constants and random draws.
#include <algorithm>
#include <set>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

using Layer = std::function<Var(Var)>;

// `layer(x)`, applied once inside the body of that op.
Var inside(const std::string& op, Var x, const Layer& layer) {
  const auto apply = [&](const Vars& xs) { return Vars{layer(xs[0])}; };
  if (op == "cond") return cond(sum(x) > 0, [&] { return apply({x}); }, [&] { return Vars{x}; })[0];
  if (op == "while_loop") {
    const auto always = [&](const Vars& /*state*/) { return sum(x) > 0; };
    return while_loop({x}, always, apply, {.max_iterations = 1})[0];
  }
  if (op == "scan") {
    const auto step = [&](const Vars& carry, const Vars& /*slices*/) {
      return ScanResult{apply(carry)};
    };
    return scan({x}, {}, step, {.length = 1}).carry[0];
  }
  if (op == "custom_gradient") {
    const auto scaled = [](const Vars& xs, const Vars& ys, const Vars& dys) {
      return Vars{dys[0] * ys[0] / xs[0]};
    };
    return custom_gradient({x}, apply, scaled)[0];
  }
  return inside("scan", x, [&](Var each) { return inside("cond", each, layer); });
}

// What `draw` gives in each of `length` steps.
Var stacked_draws(Var anything, std::int64_t length, const std::function<Var()>& draw) {
  const auto step = [&](const Vars& carry, const Vars& /*slices*/) {
    return ScanResult{carry, {draw()}};
  };
  return scan({anything}, {}, step, {.length = length}).outputs[0];
}

Numbers evaluated(Var y) { return Interpreter(y.graph()).run(y).to_vector<double>(); }

std::size_t distinct(const Numbers& values) {
  return std::set(values.begin(), values.end()).size();
}

}  // namespace

TEST_CASE("dropout inside a body follows the mode, and so does its gradient") {
  const std::string op = GENERATE("cond", "while_loop", "scan", "custom_gradient", "nested");
  CAPTURE(op);
  Graph graph;
  const Var x = graph.parameter("x", Tensor::full(float32, {64}, 1));
  inside(op, x, [](Var each) { return dropout(each); }).named("y");
  const Graph training = for_training(graph);
  CHECK(evaluated(for_inference(training)["y"]) == Numbers(64, 1));
  CHECK(evaluated(graph["y"]) == Numbers(64, 1));

  const std::vector<Tensor> results =
      Interpreter(training).run({training["y"], grad(training["y"], training["x"])});
  const Numbers y = results[0].to_vector<double>();
  CHECK(std::set(y.begin(), y.end()) == std::set<double>{0, 2});
  CHECK(results[1] == results[0]);
  CHECK(evaluated(training["y"]) != y);
  CHECK_THROWS_WITH(for_inference(training), mentions("its gradient has been taken already"));
}

TEST_CASE("each step of a loop that is switched to training drops other elements") {
  Graph graph;
  const Var x = graph.parameter("x", Tensor::full(float32, {64}, 1));
  stacked_draws(x, 2, [&] { return dropout(x); }).named("y");
  const Numbers y = evaluated(for_training(graph)["y"]);
  CHECK(Numbers(y.begin(), y.begin() + 64) != Numbers(y.begin() + 64, y.end()));
}

TEST_CASE("a body in a file gets its random key from the mode, or from an input") {
  const auto model = [](const std::string& training) {
    return from_json(R"({"format": "pullback", "version": 1,
      "parameters": [{"name": "x", "dtype": "float32", "shape": [64],
                      "init": {"kind": "constant", "value": 1}}],
      "nodes": [{"op": "scan", "inputs": ["x"], "outputs": ["y"], "attrs": {
        "carries": 1, "length": 2, "body": {
          "inputs": [{"name": "h", "dtype": "float32", "shape": [64]}], "outputs": ["next"],
          "nodes": [{"op": "dropout", "inputs": ["h"], "outputs": ["next"],
                     "attrs": {"training": )" +
                     training + "}}]}}}]}");
  };
  const Graph training = for_training(model("false"));
  const Graph reloaded = from_json(to_json(training));
  const Numbers y = evaluated(training["y"]);
  CHECK(std::set(y.begin(), y.end()) == std::set<double>{0, 4});
  CHECK(evaluated(reloaded["y"]) == y);
  CHECK_THROWS_WITH(model("true"), mentions("no random key of its own"));
}

TEST_CASE("batch norm inside a body never ignores the mode") {
  const std::string op = GENERATE("cond", "scan", "nested");
  Graph graph;
  const Var x = graph.parameter("x", tensor({2, 1}, {1, 3}));
  const Var one = graph.constant(tensor({1}, {1}));
  const Var mean = graph.state("mean", tensor({1}, {0}));
  const Var variance = graph.state("variance", tensor({1}, {4}));
  inside(op, x, [&](Var each) {
    return batch_norm_training(each, one, one, mean, variance, {.epsilon = 0}).y;
  }).named("y");
  CHECK(evaluated(for_training(graph)["y"]) == Numbers{0, 2});

  Graph inference = for_inference(graph);
  CHECK(evaluated(inference["y"]) == Numbers{1.5, 2.5});
  CHECK_THROWS_WITH(for_training(inference), mentions("inside a body cannot update \"mean\""));
  inference.freeze(inference["mean"]);
  inference.freeze(inference["variance"]);
  CHECK(evaluated(for_training(inference)["y"]) == Numbers{1.5, 2.5});
}

TEST_CASE("an update that is declared inside a body is refused, and the earlier one stays") {
  Graph graph;
  const Var count = graph.state("count", tensor({}, {1}));
  const Var next = count + 1;
  graph.set_update(count, next);
  const auto updating = [&](Var each) {
    graph.set_update(count, each * 2);
    return each;
  };
  CHECK_THROWS_WITH(inside("scan", count, updating),
                    mentions("\"count\" is declared inside a body"));
  CHECK(graph.update(count) == next);
}

TEST_CASE("a constant that a body reads has a gradient, whether or not it has a name") {
  Graph graph;
  const Var w = graph.constant(tensor({}, {2}));
  const Var y = inside("scan", graph.constant(tensor({}, {3})), [&](Var each) { return each * w; });
  CHECK(numbers(grad(y, w)) == Numbers{3});
}

TEST_CASE("an outer constant decides a shape inside a body") {
  Graph graph;
  const Var limit = graph.constant("limit", tensor({}, {1.5}));
  const Var y = stacked_draws(limit, 2, [&] { return apply_op("range", {0.0, limit, 0.5}); });
  check_close(run(y), {2, 3}, {0, 0.5, 1, 0, 0.5, 1});
}

TEST_CASE("naming a body's argument adds no input to the graph") {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  inside("scan", x, [](Var each) { return each.named("hidden") * 2; });
  CHECK(graph.inputs() == Vars{x});
}

TEST_CASE("a body without results is an error that says so") {
  Graph graph;
  const auto nothing = [] { return Vars(); };
  CHECK_THROWS_WITH(cond(graph.input("p", boolean, {}), nothing, nothing),
                    mentions("cond: it has no results"));
}

TEST_CASE("nested loops draw other numbers for every pair of steps") {
  Graph graph;
  const Var x = graph.constant(tensor({}, {0}));
  const auto row = [&] { return stacked_draws(x, 3, [&] { return random_uniform(graph, {}); }); };
  for (int loop = 0; loop < 2; ++loop) CHECK(distinct(evaluated(stacked_draws(x, 3, row))) == 9);
}

TEST_CASE("two splices of a graph draw other numbers inside their bodies") {
  Graph source;
  source.set_outputs({stacked_draws(source.constant(tensor({}, {0})), 2,
                                    [&] { return random_uniform(source, {}); })});
  Graph graph;
  Vars draws;
  for (const char* name : {"first", "second"}) {
    const NameScope scope(graph, name);
    draws.push_back(splice(graph, source, {})[0]);
  }
  CHECK(distinct(evaluated(concat(draws, 0))) == 4);
}
