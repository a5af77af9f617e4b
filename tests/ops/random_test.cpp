#include <cmath>
#include <limits>
#include <set>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace pullback::testing::random_test {

constexpr std::int64_t many = 100000;
constexpr double inf = std::numeric_limits<double>::infinity();

// The sample's mean is within five standard errors of that of a distribution.
void check_mean(Var sample, double expected, double variance) {
  CHECK(run(mean(cast(sample, float64))).item() ==
        Approx(expected).margin(5 * std::sqrt(variance / many)));
}

// `fourth` is the fourth central moment.
void check_moments(Var sample, double expected, double variance, double fourth) {
  check_mean(sample, expected, variance);
  check_mean(square(sample - expected), variance, fourth - variance * variance);
}

std::int64_t step_of(const Graph& graph) {
  return graph["random/key"].value().to_vector<std::int64_t>()[1];
}

TEST_CASE("each distribution has its moments") {
  Graph graph;
  check_moments(random_uniform(graph, {many}, {.low = -1, .high = 5}), 2, 3, 16.2);
  check_moments(random_normal(graph, {many}, {.mean = 3, .std = 2}), 3, 4, 48);
  check_moments(random_exponential(graph, {many}, {.rate = 2}), 0.5, 0.25, 0.5625);
  const Var truncated = random_truncated_normal(graph, {many}, {.mean = 1, .std = 2});
  check_moments(truncated, 1, 4 * 0.7737413, 16 * 1.4161891);
  CHECK(run(max(abs(truncated - 1))).item() == Approx(3.99).margin(0.01));
  check_mean(random_bernoulli(full(graph, float32, {many}, 0.2)), 0.2, 0.16);
  check_mean(dropout(full(graph, float32, {many}, 1), {.rate = 0.2, .training = true}), 1, 0.25);

  const Var logits = graph.constant(tensor({4}, {-inf, 1000, 1000 + std::log(3), -inf}, float64));
  const Var classes = random_categorical(logits, {.samples = many});
  check_mean(equal(classes, 1), 0.25, 0.1875);
  CHECK(run(all(equal(classes, 1) | equal(classes, 2))).item<bool>());
}

TEST_CASE("neighbours, and the draws of two nodes, are uncorrelated") {
  Graph graph;
  const Var a = random_uniform(graph, {many + 1}, {.low = -1});
  const Var b = random_uniform(graph, {many + 1}, {.low = -1});
  check_mean(a * b, 0, 1.0 / 9);
  check_mean(slice(a, 0, 0, -1) * slice(a, 0, 1, to_end), 0, 1.0 / 9);
}

TEST_CASE("a uniform value stays below its upper end in every dtype") {
  Graph graph;
  const DType dtype = GENERATE(float16, bfloat16, float32);
  const double low = dtype == float32 ? 1 << 20 : 4;
  const Var sample = random_uniform(graph, {1000}, {.low = low, .high = low + 1, .dtype = dtype});
  CHECK(sample.dtype() == dtype);
  CHECK(run(max(sample)).item() < low + 1);
  CHECK(run(min(sample)).item() >= low);
}

TEST_CASE("draws have the same bits on any number of threads") {
  Graph graph;
  const Var key = graph.constant(tensor({2}, {7, 9}, uint64));
  const Var normal = random_normal(graph, {99, 301}, {.key = key});
  const std::vector<Var> outputs = {normal,
                                    random_uniform(graph, {30001}, {.key = key}),
                                    random_truncated_normal(graph, {30001}, {.key = key}),
                                    random_exponential(graph, {30001}, {.key = key}),
                                    random_bernoulli(sigmoid(normal), {.key = key}),
                                    random_categorical(normal, {.key = key}),
                                    dropout(normal, {.training = true, .key = key})};
  CHECK(Interpreter(graph, {.threads = 1}).run(outputs) ==
        Interpreter(graph, {.threads = 3}).run(outputs));
  CHECK_FALSE(graph.find("random/key").exists());
}

TEST_CASE("each run draws anew, and the seed decides what") {
  const auto two_runs = [](std::uint64_t seed) {
    Graph graph({.seed = seed});
    const NameScope scope = graph.scope("layer");
    const Var noise = random_normal(graph, {4});
    Interpreter interpreter(graph);
    const std::vector<Tensor> runs = {interpreter.run(noise), interpreter.run(noise)};
    CHECK(step_of(graph) == 2);
    CHECK(runs[0] != runs[1]);
    return runs;
  };
  CHECK(two_runs(1) == two_runs(1));
  CHECK(two_runs(1)[1] != two_runs(2)[0]);
}

TEST_CASE("nodes that name one stream draw the same") {
  Graph graph;
  const Var gap =
      random_normal(graph, {4}, {.stream = 5}) - random_normal(graph, {4}, {.stream = 5});
  CHECK(numbers(gap) == Numbers(4, 0));
}

TEST_CASE("a saved graph continues its draws, and nodes that are added to it get new streams") {
  Graph graph({.seed = 3});
  const Var first = random_uniform(graph, {4}).named("first");
  graph.set_outputs({first, random_uniform(graph, {4})});
  run(first);
  Graph loaded = from_json(to_json(graph));
  const Var added = random_uniform(loaded, {4});
  const std::vector<Tensor> draws =
      Interpreter(loaded).run({loaded.outputs()[0], loaded.outputs()[1], added});
  CHECK(draws[0] == run(first));
  CHECK(draws[2] != draws[0]);
  CHECK(draws[2] != draws[1]);
  CHECK(step_of(loaded) == 2);
}

TEST_CASE("a file needs to name neither key nor streams") {
  const Graph graph = from_json(R"({"format": "pullback", "version": 1, "nodes": [
      {"op": "random_uniform", "outputs": ["a"], "attrs": {"shape": [2]}},
      {"op": "random_uniform", "outputs": ["b"], "attrs": {"shape": [2]}},
      {"op": "random_uniform", "outputs": ["c"], "attrs": {"shape": [2], "stream": 0}}],
    "outputs": ["a", "b", "c"]})");
  const Numbers draws = numbers(concat(graph.outputs()));
  CHECK(std::set(draws.begin(), draws.end()).size() == 6);
}

TEST_CASE("a call that fails leaves no key and takes no stream") {
  Graph graph;
  CHECK_THROWS_WITH(random_normal(graph, {2}, {.std = -1}), mentions("std"));
  CHECK(graph.variables().empty());
  CHECK(random_normal(graph, {2}).producer().integer("stream") == 0);
}

TEST_CASE("logits that are no distribution fail the run") {
  Graph graph;
  const Var logits = graph.input("logits", float32, {2, 2});
  const Var classes = random_categorical(logits);
  const double bad = GENERATE(as<double>(), inf, -inf, std::nan(""));
  CHECK_THROWS_WITH(Interpreter(graph).run(classes, {{logits, tensor({2, 2}, {0, 0, -inf, bad})}}),
                    mentions("row 1"));
  CHECK(step_of(graph) == 0);
}

TEST_CASE("the gradient of dropout drops what the same run dropped") {
  Graph graph;
  const Var x = graph.parameter("x", Tensor::full(float32, {40, 2}, 1));
  const Var y = dropout(x, {.shared_axes = {1}, .training = true});
  const Var dx = grad(y, x);
  const std::vector<Tensor> results = Interpreter(graph).run({y, dx});
  CHECK(results[0] == results[1]);
  CHECK(run(all(equal(slice(y, 1, 0, 1), slice(y, 1, 1, 2)))).item<bool>());
  const Numbers values = results[0].to_vector<double>();
  CHECK(std::set(values.begin(), values.end()) == std::set<double>{0, 2});
}

TEST_CASE("a dropped element is 0, whatever it was") {
  Graph graph;
  const Var x = graph.constant(tensor({2}, {inf, std::nan("")}));
  CHECK(numbers(dropout(x, {.rate = 1, .training = true})) == Numbers{0, 0});
}

TEST_CASE("dropout draws in training mode alone") {
  Graph graph;
  const Var x = graph.parameter("x", Tensor::full(float32, {40, 1}, 1));
  const bool in_attention = GENERATE(false, true);
  const Var single = slice(x, 0, 0, 1);
  (in_attention ? scaled_dot_product_attention(x, single, single, {.dropout = 0.5}) : dropout(x))
      .named("y");
  CHECK(numbers(graph["y"]) == Numbers(40, 1));
  CHECK_FALSE(graph.find("random/key").exists());

  const Graph training = for_training(graph);
  CHECK(numbers(training["y"]) != numbers(training["y"]));
  CHECK(step_of(training) == 2);

  const Graph inference = for_inference(training);
  CHECK(numbers(inference["y"]) == Numbers(40, 1));
  CHECK(step_of(training) == 2);
}

TEST_CASE("a dropout in a loop that was built without a key gets one in training") {
  Graph graph;
  const auto step = [](const Vars& carry, const Vars& /*slices*/) {
    return ScanResult{{dropout(carry[0])}, {}};
  };
  graph.set_outputs(scan({graph.input("x", float32, {2})}, {}, step, {.length = 2}).carry);
  CHECK_FALSE(graph.find("random/key").exists());
  CHECK(step_of(for_training(graph)) == 0);
}

TEST_CASE("training mode shares a key that was made after the dropout") {
  Graph graph;
  const Var kept = dropout(graph.parameter("x", Tensor::full(float32, {8}, 1)));
  graph.set_outputs({(kept + random_normal(graph, {8})).named("y")});
  const Graph training = for_training(graph);
  run(training["y"]);
  CHECK(training.variables(VarKind::state).size() == 1);
  CHECK(step_of(graph) == 1);
}

}  // namespace pullback::testing::random_test
