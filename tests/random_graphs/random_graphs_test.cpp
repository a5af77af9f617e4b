// PULLBACK_GRAPHS=FIRST:COUNT chooses the seeds. A fault leaves its shrunk graph and that graph's
// inputs in the working directory.
#include <fmt/format.h>

#include <cstdlib>
#include <set>

#include "random_graphs/random_graph.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

TEST_CASE("random graphs give the results of a plain run in float64") {
  const char* const chosen = std::getenv("PULLBACK_GRAPHS");
  const std::string seeds = chosen != nullptr ? chosen : "0:300";
  const std::uint64_t first = std::stoull(seeds),
                      count = std::stoull(seeds.substr(seeds.find(':') + 1));
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    INFO("seed " << seed);
    const RandomGraph sample = generate_graph(seed);
    if (find_fault(sample).empty()) {
      SUCCEED();
      continue;
    }
    const RandomGraph small = shrink(generate_graph(seed), find_fault);
    save_model(small.graph, fmt::format("fault_{}.json", seed));
    save_tensors(small.feeds, fmt::format("fault_{}_inputs.safetensors", seed));
    FAIL_CHECK(find_fault(small) << '\n' << to_string(small.graph));
  }
}

TEST_CASE("the generator's graphs reach each of the planner's special forms") {
  std::set<std::string> missing = {"conv_chain",          "normalized_max", "packed_conv",
                                   "packed_matmul",       "recurrent_walk", "tiled_attention",
                                   "packed_winograd_conv"};
  for (std::uint64_t seed = 0; seed < 2000 && !missing.empty(); ++seed) {
    const RandomGraph sample = generate_graph(seed);
    const Graph& graph = sample.graph;
    const Plan plan = Interpreter(graph).prepare(
        {graph.inputs(), bind_dims(feeds_for(graph, sample.feeds)), graph.outputs()});
    for (const KernelCall& call : plan.calls()) missing.erase(call.op.substr(0, call.op.find('+')));
  }
  CAPTURE(missing);
  CHECK(missing.empty());
}

TEST_CASE("shrinking leaves the node at fault alone") {
  Graph graph;
  const Var x = graph.input("x", float32, {3});
  graph.set_outputs({exp(tanh(relu(x) + x) * 2), -x});
  const auto has_tanh = [](const RandomGraph& sample) {
    const auto is_tanh = [](const Node& node) { return node.op().name == "tanh"; };
    return std::ranges::any_of(sample.graph.nodes(), is_tanh) ? "tanh: is there" : "";
  };
  const RandomGraph small =
      shrink({std::move(graph), {{"x", tensor({3}, {-1, 1, 2})}}, 0}, has_tanh);
  REQUIRE(small.graph.nodes().size() == 1);
  CHECK(small.feeds.at(small.graph.nodes()[0].input().name()) == tensor({3}, {-1, 2, 4}));
}

TEST_CASE("a rewrite that is off by a thousandth is found") {
  register_op({.name = "test.wrongly_simplified",
               .inputs = {{"x"}},
               .expand = [](const Node& op) { return Results{op.input() * 2}; },
               .simplify = [](const Rewrite& op) { return Results{op.input() * 2.002}; }});
  Graph graph;
  graph.set_outputs({apply_op("test.wrongly_simplified", {graph.input("x", float32, {2})})});
  CHECK_THAT(find_fault({std::move(graph), {{"x", tensor({2}, {0.5, 1})}}, 0}),
             mentions("[1.001, 2.002] against float64[2] [1, 2]"));
}
