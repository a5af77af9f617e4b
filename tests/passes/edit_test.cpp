#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

// y = (x * body/w) + head/b
Graph two_layers() {
  Graph graph;
  const Var x = graph.input("x", float32, {"n"});
  const Var features = (x * graph.parameter("body/w", tensor({}, {2}))).named("features");
  graph.set_outputs({(features + graph.parameter("head/b", tensor({}, {1}))).named("y")});
  return graph;
}

Numbers output_for(const Graph& graph, const Numbers& x) {
  return numbers(graph.outputs().at(0), {{graph.inputs().at(0), tensor({std::ssize(x)}, x)}});
}

}  // namespace

TEST_CASE("unfreezing by pattern undoes freezing and nothing else, also after saving") {
  Graph graph = two_layers();
  graph.set_outputs({graph["y"] * graph.constant("constant_mask", tensor({}, {3}))});
  freeze(graph, "*");
  for (Graph& copy :
       std::array{graph.clone(), from_json(to_json(graph)), from_onnx(to_onnx(graph))}) {
    CHECK(copy.parameters().empty());
    CHECK(unfreeze(copy, "*") == std::vector{copy["body/w"], copy["head/b"]});
    CHECK(copy.parameters().size() == 2);
    CHECK(copy["constant_mask"].kind() == VarKind::constant);
  }
}

TEST_CASE("the uses of a variable are replaced, even by something computed from it") {
  Graph graph = two_layers();
  const Var features = graph["features"];
  CHECK(output_for(replace_uses(graph, features, relu(features)), {-3, 3}) == Numbers{1, 7});
  CHECK(output_for(replace_uses(graph, graph["y"], -graph["y"]), {3}) == Numbers{-7});
  const Graph rewired = replace_uses(graph, graph["x"], graph.input("bytes", float32, {2}));
  CHECK_FALSE(rewired.find("x").exists());
  CHECK(rewired["y"].shape() == Shape{2});
  CHECK(output_for(graph, {-3}) == Numbers{-5});
  CHECK_THROWS_WITH(replace_uses(graph, features, cast(features, int32)),
                    mentions("cannot take its place"));
}

TEST_CASE("an output keeps its name when something unnamed replaces it") {
  Graph graph = two_layers();
  for (int i = 0; i < 2; ++i) graph = replace_uses(graph, graph["y"], graph["y"] * 10);
  CHECK(graph.outputs() == std::vector{graph["y"]});
  CHECK(output_for(graph, {3}) == Numbers{700});
  const Graph renamed = replace_uses(graph, graph["y"], (-graph["y"]).named("z"));
  CHECK(renamed.outputs() == std::vector{renamed["z"]});
}

TEST_CASE("a subgraph runs even if its input's extent does not tell the old symbols") {
  Graph graph;
  const Var x = graph.input("x", float32, {"b", "t"});
  const Var flat = reshape(x, {x.dim(0) * x.dim(1)});
  const Graph rest = subgraph(graph, {flat}, {flat * from_dim(graph, flat.dim(0))});
  CHECK(output_for(rest, {1, 2, 3}) == Numbers{3, 6, 9});
  CHECK(subgraph(graph, {x, flat}, {flat}).outputs()[0].shape() == flat.shape());
  CHECK_THROWS_WITH(subgraph(graph, {flat}, {reshape(flat, x.shape())}),
                    mentions("no input has the symbol \"b\""));
}

TEST_CASE("a splice checks, once symbols are bound, that its argument has the input's shape") {
  Graph source;
  const Var four = source.input("four", float32, {4});
  source.set_outputs({sum(four) / from_dim(source, four.dim(0))});
  Graph graph;
  graph.set_outputs(splice(graph, source, {graph.input("x", float32, {"n"})}));
  CHECK(output_for(graph, {1, 2, 3, 6}) == Numbers{3});
  CHECK_THROWS_WITH(output_for(graph, {1, 1}), mentions("the spliced input \"four\""));
}

TEST_CASE("names that two graphs have generated do not keep one from being spliced") {
  Graph source, graph;
  source.set_outputs({source.input("x", float32, {"n"}) * 3});
  graph.set_outputs(splice(graph, source, {graph.input("image", float32, {"n"}) * 2}));
  CHECK(output_for(graph, {1}) == Numbers{6});
}

TEST_CASE("spliced random ops draw by the target's seed, each in its own stream") {
  Graph source;
  source.set_outputs({random_uniform(source, {})});
  const auto two_draws = [&](std::uint64_t seed) {
    Graph graph({.seed = seed});
    return numbers(stack({splice(graph, source, {})[0], splice(graph, source, {})[0]}));
  };
  CHECK(two_draws(1) == two_draws(1));
  CHECK(two_draws(1) != two_draws(2));
  CHECK(two_draws(1)[0] != two_draws(1)[1]);
}

TEST_CASE("a finite mask stays finite in a narrower dtype") {
  Graph graph;
  const double lowest = std::numeric_limits<double>::lowest();
  const double infinity = std::numeric_limits<double>::infinity();
  graph.constant("mask", Tensor::from<double>({3}, {lowest, -infinity, 0.5}));
  for (const auto& [dtype, largest] : {std::pair(float16, 65504.0),
                                       {bfloat16, 3.3895313892515355e38},
                                       {float32, std::numeric_limits<float>::max()}}) {
    const Graph narrow = with_float_dtype(graph, dtype);
    CHECK(narrow["mask"].value().to_vector<double>() == Numbers{-largest, -infinity, 0.5});
  }
}

TEST_CASE("a subgraph holds what lies between the variables") {
  const Graph graph = two_layers();
  const Graph head = subgraph(graph, {graph["features"]}, {graph["y"]});
  CHECK(output_for(head, {5}) == Numbers{6});
  CHECK(head.parameters() == std::vector{head["head/b"]});
  CHECK_THROWS_WITH(subgraph(graph, {}, {graph["y"]}), mentions("need \"x\""));
}

TEST_CASE("a graph is spliced into another, under a scope, with its symbols bound") {
  const Graph block = two_layers();
  Graph graph;
  Var y = graph.input("signal", float32, {"time"});
  for (const char* name : {"first", "second"}) {
    const NameScope scope = graph.scope(name);
    y = splice(graph, block, {y})[0];
  }
  graph.set_outputs({y});
  CHECK(y.shape() == Shape{"time"});
  CHECK(output_for(graph, {1}) == Numbers{7});
  CHECK(graph["second/body/w"].kind() == VarKind::parameter);

  const std::string before = to_string(graph);
  const NameScope again = graph.scope("first");
  CHECK_THROWS_WITH(splice(graph, block, {y}), mentions("\"first/body/w\" is taken"));
  CHECK(to_string(graph) == before);
}

TEST_CASE("variables freeze and thaw by pattern, and plans follow") {
  Graph graph = two_layers();
  const Var scaled = graph["y"] * 10;
  CHECK(freeze(graph, "body/*") == std::vector{graph["body/w"]});
  CHECK(graph.parameters() == std::vector{graph["head/b"]});
  CHECK_THROWS_WITH(graph.set_value(graph["body/w"], tensor({}, {3})),
                    mentions("cannot change the constant"));
  Plan plan = Interpreter(graph).prepare({{graph["x"]}, {{"n", 1}}, {scaled}});
  const Tensor x = tensor({1}, {1});
  CHECK(plan.run({&x, 1})[0].item() == 30);

  CHECK(unfreeze(graph, "*") == std::vector{graph["body/w"]});
  graph.set_value(graph["body/w"], tensor({}, {3}));
  CHECK(plan.run({&x, 1})[0].item() == 40);
  CHECK_THROWS_WITH(freeze(graph, "tail/*"), mentions("matches no parameter"));
}
