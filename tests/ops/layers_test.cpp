#include <limits>

#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace pullback::testing::layers_test {

constexpr double inf = std::numeric_limits<double>::infinity();

TEST_CASE("normalisations centre before they square") {
  Graph graph;
  const Var x = graph.constant(tensor({1, 3, 1}, {10000, 10001, 10002}));
  const Numbers expected = {-1.2247449, 0, 1.2247449};
  check_close(run(layer_norm(x, {}, {}, {.axis = 1, .epsilon = 0})), {1, 3, 1}, expected);
  check_close(run(group_norm(x, {}, {}, {.groups = 1, .epsilon = 0})), {1, 3, 1}, expected);
  check_close(run(instance_norm(x, {}, {}, {.layout = Layout::NHWC, .epsilon = 0})), {1, 3, 1},
              expected);
}

TEST_CASE("a group of one value normalises to the bias, with a zero gradient") {
  Graph graph;
  const Var x = graph.parameter("x", tensor({1, 1, 2}, {5, 7}));
  const Var bias = graph.constant(tensor({2}, {1, 2}));
  const Var y = group_norm(x, {}, bias, {.groups = 2, .layout = Layout::NHWC});
  check_close(run(y), {1, 1, 2}, {1, 2});
  check_close(run(grad(y, x)), {1, 1, 2}, {0, 0});
}

TEST_CASE("normalisations in float16 have room for the squares") {
  Graph graph;
  const Var x = graph.parameter("x", tensor({1, 2}, {-1024, 1024}, float16));
  check_close(run(layer_norm(x)), {1, 2}, {-1, 1});
  check_close(run(rms_norm(x)), {1, 2}, {-1, 1});
  check_close(run(grad(layer_norm(x), x)), {1, 2}, {0, 0});
  check_close(run(grad(rms_norm(x), x) * 1024), {1, 2}, {1, 1});
}

TEST_CASE("layers take their options") {
  Graph graph;
  const Var x = graph.constant(tensor({1, 1, 2}, {3, 4}));
  const Var table = graph.parameter("table", tensor({2, 2}, {1, 2, 3, 4}));
  const Var pair = graph.constant(tensor({2}, {10, 20}));
  check_close(run(rms_norm(x, pair, pair, {.axis = 0, .epsilon = 12.5})), {1, 1, 2}, {16, 36});
  check_close(run(local_response_norm(
                  x, {.size = 2, .alpha = 2, .beta = 1, .bias = 4, .layout = Layout::NHWC})),
              {1, 1, 2}, {3.0 / 29, 0.2});
  check_close(run(linear(x, table, pair)), {1, 1, 2}, {21, 45});

  const Var rows =
      embedding(table, graph.constant(tensor({4}, {0, 1, 0, -1}, int32)), {.padding_index = 1});
  check_close(run(rows), {4, 2}, {1, 2, 3, 4, 1, 2, 3, 4});
  check_close(run(grad(rows, table)), {2, 2}, {2, 2, 0, 0});

  const Var features = graph.constant(tensor({4}, {1, 2, 3, 4}));
  const Var cosines = zeros_like(pair);
  const Var sines = ones_like(pair);
  check_close(run(rotary_embedding(features, cosines, sines)), {4}, {-3, -4, 1, 2});
  check_close(run(rotary_embedding(features, cosines, sines, {.interleaved = true})), {4},
              {-2, 1, -4, 3});
}

TEST_CASE("a query that sees no key gives zeros, and no NaN in any derivative") {
  Graph graph;
  const Var q = graph.parameter("q", tensor({2, 1}, {0, 0}));
  const Var k = graph.parameter("k", tensor({2, 1}, {1, 3}));
  const Var v = graph.parameter("v", tensor({2, 1}, {10, 20}));
  const std::vector<AttentionOptions> ways = {
      {.mask = graph.constant(tensor({2, 2}, {0, 0, 1, 1}, boolean))},
      {.mask = graph.constant(tensor({2, 1}, {-inf, 0}))}};
  for (const AttentionOptions& options : ways) {
    const Var y = scaled_dot_product_attention(q, k, v, options);
    check_close(run(y), {2, 1}, {0, 15});
    check_close(run(grad(y, q)), {2, 1}, {0, 5});
    check_close(run(grad(y, v)), {2, 1}, {0.5, 0.5});
    check_close(run(grad(grad(y, q), k)), {2, 1}, {-2.5, 2.5});
  }
  const Var late = scaled_dot_product_attention(q, k, v, {.is_causal = true, .causal_offset = -1});
  check_close(run(late), {2, 1}, {0, 10});
  check_close(run(grad(late, v)), {2, 1}, {1, 0});
}

TEST_CASE("causal attention over cached keys continues the whole sequence's") {
  Graph graph;
  const Var all = graph.input("all", float32, {"length", 2});
  const Var recent = graph.input("recent", float32, {"new", 2});
  const Var whole = scaled_dot_product_attention(all, all, all, {.is_causal = true});
  const Var rest = scaled_dot_product_attention(recent, all, all,
                                                {.is_causal = true, .causal_offset = "length-new"});
  const Feeds feeds = {{all, tensor({3, 2}, {1, 2, -1, 0, 0.5, 1})},
                       {recent, tensor({2, 2}, {-1, 0, 0.5, 1})}};
  check_close(run(rest, feeds), {2, 2}, numbers(slice(whole, 0, 1, 3), feeds));
}

TEST_CASE("the gradient of a layer that is an expansion shares its forward work") {
  Graph graph;
  const Var x = graph.input("x", float32, {1, 100, 2});
  const Var z = instance_norm(x, {}, {});
  const Var y = scaled_dot_product_attention(z, z, z, {.is_causal = true, .softcap = 9});
  const Var dx = grad(y, x);
  const std::string steps =
      Interpreter(graph).prepare({.inputs = {x}, .outputs = {y, dx}}).describe();
  for (const char* kernel : {"softmax(", "channel_moments(", "centered_affine_channel"}) {
    CAPTURE(kernel, steps);
    REQUIRE(steps.find(kernel) != std::string::npos);
    CHECK(steps.find(kernel) == steps.rfind(kernel));
  }
}

TEST_CASE("multi-head attention is attention between projections, and keeps symbolic shapes") {
  Graph graph;
  const Var x = graph.input("x", float32, {"batch", "time", 3});
  const auto projection = [&](const std::string& name, std::int64_t outputs, std::int64_t inputs) {
    return Projection{graph.parameter(name, float32, {outputs, inputs}, init::normal()),
                      graph.parameter(name + "/bias", float32, {outputs}, init::normal())};
  };
  const MultiHeadAttentionWeights weights = {projection("q", 4, 3), projection("k", 2, 3),
                                             projection("v", 1, 3), projection("o", 5, 2)};
  const AttentionOptions options = {
      .mask = graph.constant(tensor({3}, {0, 1, -1})), .scale = 0.3, .softcap = 2};
  const Var y =
      multi_head_attention(x, x, x, weights, {.heads = 2, .shared_heads = 1, .attention = options});
  CHECK(y.shape() == Shape{"batch", "time", 5});

  const auto project = [](Var input, const Projection& by) {
    return linear(input, by.weight, by.bias);
  };
  std::vector<Var> heads = split(project(x, weights.query), {.parts = 2, .axis = -1});
  for (Var& head : heads)
    head = scaled_dot_product_attention(head, project(x, weights.key), project(x, weights.value),
                                        options);
  const Feeds feeds = {{x, Sampler().floats({2, 3, 3}).cast(float32)}};
  check_close(run(y, feeds), {2, 3, 5}, numbers(project(concat(heads, -1), weights.output), feeds),
              1e-5);
}

}  // namespace pullback::testing::layers_test
