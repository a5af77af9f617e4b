#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace trace_test {

// The graph that docs/architecture.md follows.
struct Layer {
  Layer() {
    const Var w = graph.parameter("w", float32, {64, 8}, init::normal());
    const Var b = graph.parameter("b", float32, {64}, init::normal());
    const Var h = (matmul(x, transpose(w).named("wt")).named("product") + b).named("h");
    y = (h * sigmoid(h)).named("y");
  }

  std::string trace(std::optional<std::int64_t> stop_after = {}) {
    std::string lines;
    const auto add = [&](std::string_view line) { lines.append(line) += '\n'; };
    Interpreter interpreter(graph, {.trace = add, .stop_after = stop_after});
    const Plan plan = interpreter.prepare({.inputs = {x}, .dims = {{"n", 32}}, .outputs = {y}});
    steps = plan.describe();
    return lines;
  }

  Graph graph;
  Var x = graph.input("x", float32, {"n", 8});
  Var y;
  std::string steps;
};

TEST_CASE("the manual shows the real trace and plan of its example") {
  Layer layer;
  std::ostringstream page;
  page
      << std::ifstream(std::filesystem::path(PULLBACK_SOURCE_DIR) / "docs/architecture.md").rdbuf();
  const std::string trace = layer.trace();
  INFO(trace << layer.steps);
  CHECK_THAT(trace, mentions("recognize-silu: mul of \"y\""));
  CHECK(page.str().find("```\n" + trace + "```") != std::string::npos);
  CHECK(page.str().find("```\n" + layer.steps + "```") != std::string::npos);
}

TEST_CASE("stopping after some rules gives the first of them, and the same result") {
  Layer layer;
  const Feeds feeds = {{layer.x, Tensor::full(float32, {32, 8}, 0.25)}};
  const Tensor whole = Interpreter(layer.graph).run(layer.y, feeds);
  const auto has_number = [](const std::string& trace, std::int64_t number) {
    return trace.find("\n   " + std::to_string(number) + " ") != std::string::npos;
  };
  for (std::int64_t count = 0; count < 5; ++count) {
    const std::string trace = layer.trace(count);
    CAPTURE(count, trace);
    CHECK((count == 0 || has_number(trace, count)));
    CHECK_FALSE(has_number(trace, count + 1));
    CHECK(
        difference(Interpreter(layer.graph, {.stop_after = count}).run(layer.y, feeds), whole, 1e-5)
            .empty());
  }
}

TEST_CASE("a normalisation is recognised after a permute") {
  Graph graph;
  const Var x = permute(graph.input("x", float32, {2, 3, 4}), {0, 2, 1});
  const auto scaled = [](Var d) { return d * rsqrt(mean(square(d), {-1, true}) + 1e-5); };
  graph.set_outputs({scaled(x), scaled(x - mean(x, {-1, true}))});
  const std::string simple = to_string(simplify(graph));
  CHECK_THAT(simple, mentions("rms_norm("));
  CHECK_THAT(simple, mentions("layer_norm("));
}

TEST_CASE("a rule reads past a producer only if nothing else needs that") {
  Graph graph;
  const Var x = graph.input("x", float32, {4, 4});
  const Var bias = graph.input("bias", float32, {4});
  const auto products = [&](const std::vector<Var>& outputs) {
    graph.set_outputs(outputs);
    const Graph simple = simplify(graph);
    std::string ops;
    for (const Node& node : simple.nodes()) ops += node.op().name + " ";
    return ops;
  };
  const Var product = matmul(x, x);
  CHECK(products({identity(identity(product)) + bias}) == "matmul ");
  CHECK(products({exp(product), identity(product) + bias}) == "matmul exp add ");
  CHECK(products({identity(product) + bias, exp(product)}) == "matmul add exp ");
  CHECK(products({product + sum(product, {0})}) == "matmul sum add ");
}

}  // namespace trace_test
