#include "transformer/trial.hpp"

namespace pullback::testing::attention_test {

// The first expansion is `attend`.
void check_attention(const Trial& trial, Var y, const std::vector<Var>& xs) {
  trial.check_same(Trial::with_gradients(y, xs), Trial::with_gradients(expanded(expanded(y)), xs));
}

TEST_CASE("tiled attention agrees with its formula across blocks, panels and masks") {
  Trial trial(GENERATE(float32, float64));
  const auto [queries, keys, features] = GENERATE(
      table<std::int64_t, std::int64_t, std::int64_t>({{1, 37, 32}, {70, 19, 5}, {133, 261, 9}}));
  CAPTURE(trial.dtype, queries, keys);
  const Var q = trial.floats({1, 2, queries, features});
  const Var k = trial.floats({2, 1, keys, features});
  const Var v = trial.floats({2, 1, keys, 32});
  const Var each = trial.fed(trial.make.bools({queries, keys}));
  const Var padding =
      where(trial.fed(trial.make.bools({2, 1, 1, keys})), trial.floats({keys}), -inf);
  const Var rows = trial.fed(trial.make.bools({2, queries, 1}));
  const std::vector<AttentionOptions> ways = {
      {.scale = -0.3},
      {.mask = each, .is_causal = true, .causal_offset = -66},
      {.mask = padding, .is_causal = true, .causal_offset = keys - queries},
      {.mask = where(rows, trial.floats({queries, keys}), -inf)},
      {.mask = rows}};
  for (const AttentionOptions& options : ways) {
    CAPTURE(&options - ways.data());
    const Var y = scaled_dot_product_attention(q, k, v, options);
    check_attention(trial, y, {q, k, v});
  }
}

TEST_CASE("one query agrees with the formula for any number of keys and features") {
  Trial trial(GENERATE(float32, float64));
  const std::int64_t keys = GENERATE(1, 50, 700), features = GENERATE(3, 64, 70);
  const Var q = trial.floats({2, 6, 1, features});
  const Var k = trial.floats({2, 2, keys, features}), v = trial.floats({2, 2, keys, features});
  const Var mask = where(trial.fed(trial.make.bools({2, 1, 1, keys})), trial.floats({keys}), -inf);
  for (const AttentionOptions& options :
       {AttentionOptions{.mask = mask}, {.is_causal = true, .causal_offset = keys / 2}}) {
    const Var y = scaled_dot_product_attention(q, k, v, options);
    trial.check_same({y}, {expanded(expanded(y))});
  }
}

TEST_CASE("attention on constants is planned, and a mean of the largest does not overflow") {
  Graph graph;
  const Var zeros = graph.constant(Tensor(float32, {40, 2}));
  const Var values = graph.constant(Tensor::full(float32, {40, 2}, 3e38));
  CHECK(numbers(scaled_dot_product_attention(zeros, zeros, values) / 3e38)[7] ==
        Approx(1).epsilon(1e-5));
}

TEST_CASE("attention drops in its tiles the weights that a dropout would") {
  Trial trial(GENERATE(float32, float64));
  const auto [queries, keys] = GENERATE(table<std::int64_t, std::int64_t>({{1, 9}, {70, 131}}));
  const Var q = trial.floats({2, 4, queries, 5}, {"batch", 4, "queries", 5});
  const Var k = trial.floats({2, 4, keys, 5}, {"batch", 4, "keys", 5});
  const Var key = trial.fed(trial.make.integers({2}, 0, 99, uint64));
  const auto dropped = [&](Var scores) {
    const DropoutOptions options{.rate = 0.3, .training = true, .key = key, .stream = 4};
    return matmul(dropout(softmax(scores), options), k);
  };
  const Var scores = matmul(q, k, {.transpose_b = true});
  const Var written = dropped(scores).named("y");
  const Var causal = apply_op(
      "scaled_dot_product_attention", {q, k, k, Var(), key},
      {{"scale", 1}, {"is_causal", true}, {"dropout", 0.3}, {"training", true}, {"stream", 4}});
  const Var earlier = tril(full(trial.graph, boolean, {"queries", "keys"}, 1));
  trial.check_same(Trial::with_gradients(causal, {q, k}),
                   Trial::with_gradients(dropped(where(earlier, scores, -inf)), {q, k}));

  trial.graph.set_outputs({written});
  const Graph simple = simplify(trial.graph);
  const std::vector<Var> fused = Trial::with_gradients(simple["y"], {q, k});
  trial.check_same(fused, Trial::with_gradients(written, {q, k}));
  CHECK(trial.calls(fused) == "tiled_attention tiled_attention_backward add");
  const Graph resting = for_inference(simple);
  trial.check_same({resting["y"]}, {matmul(softmax(scores), k)});
  CHECK(trial.calls({resting["y"]}) == "tiled_attention");
}

TEST_CASE("attention has the same bits on any number of threads") {
  Trial trial;
  const Var x = trial.floats({3, 150, 8});
  const auto all =
      Trial::with_gradients(scaled_dot_product_attention(x, x, x, {.is_causal = true}), {x});
  CHECK(trial.run(all, {.threads = 5}) == trial.run(all, {.threads = 1}));
}

TEST_CASE("attention's memory grows with the length, not with its square") {
  const auto bytes = [](std::int64_t length) {
    Graph graph;
    const Var x = graph.input("x", float32, {length, 4});
    const Var dx = grad(scaled_dot_product_attention(x, x, x, {.is_causal = true}), x);
    return Interpreter(graph, {.threads = 1})
        .prepare({.inputs = {x}, .outputs = {dx}})
        .arena_bytes();
  };
  CHECK(bytes(4000) <= 11 * bytes(400));
}

TEST_CASE("a hidden key's score and a blind query's values do not matter, and other NaNs spread") {
  Graph graph;
  const Var q = graph.constant(tensor({3, 1}, {1, 1, 1}));
  const Var k = graph.constant(tensor({3, 1}, {0, 0, nan}));
  const Var mask = graph.constant(tensor({3, 3}, {0, 0, -inf, -inf, -inf, -inf, 0, 0, 0}));
  const auto attention = [&](const Numbers& values) {
    return run(scaled_dot_product_attention(q, k, graph.constant(tensor({3, 1}, values)), {mask}));
  };
  check_close(attention({1, 3, 5}), {3, 1}, {2, 0, nan});
  check_close(attention({nan, 3, 5}), {3, 1}, {nan, 0, nan});
}

TEST_CASE("the heads of a packed projection are read and their gradients written in place") {
  Trial trial;
  const Var packed = trial.floats({2, 9, 24}, {"batch", "time", 24});
  const auto heads = [](Var x) {
    return permute(reshape(x, {"batch", "time", -1, 4}), {0, 2, 1, 3});
  };
  const Var stacked = permute(reshape(packed, {"batch", "time", 3, 2, 4}), {2, 0, 3, 1, 4});
  std::vector<std::vector<Var>> ways(4);
  for (const Var part : split(packed, {.sizes = {16, 4, 4}, .axis = 2}))
    ways[0].push_back(heads(part));
  for (const Var part : split(reshape(packed, {"batch", "time", 2, 12}), {.parts = 3, .axis = 3}))
    ways[1].push_back(swap_axes(part, 1, 2));
  for (const std::int64_t i : {2, 1, 0}) ways[2].push_back(heads(narrow(packed, 2, 8 * i, 8)));
  ways[3] = unstack(stacked);
  for (const std::vector<Var>& x : ways) {
    CAPTURE(&x - ways.data());
    const Var y = scaled_dot_product_attention(x[0], x[1], x[2]);
    check_attention(trial, y, {packed});
    const Var joined = reshape(swap_axes(y, 1, 2), {"batch", "time", -1});
    CHECK(trial.calls(Trial::with_gradients(joined, {packed})) ==
          "tiled_attention tiled_attention_backward");
  }
}

TEST_CASE("attention reads operands that overlap, skip, repeat or are transposed") {
  Trial trial;
  const Var x = trial.floats({6, 12, 12});
  const Var repeated =
      reshape(broadcast_to(unsqueeze(narrow(x, 0, 1, 3), 1), {3, 2, 12, 12}), x.shape());
  const Var straddling = reshape(permute(reshape(x, {6, 3, 4, 12}), {0, 2, 1, 3}), x.shape());
  const std::vector<std::vector<Var>> ways = {
      {narrow(x, 2, 0, 4), narrow(x, 2, 2, 4), narrow(x, 2, 8, 4)},
      {slice(x, 2, 0, 12, 3), slice(x, 2, 1, 12, 3), slice(x, 2, 11, 0, -3)},
      {swap_axes(x, 1, 2), repeated, swap_axes(repeated, 1, 2)},
      {straddling, concat({narrow(x, 1, 5, 7), narrow(x, 1, 0, 5)}, 1), x}};
  for (const std::vector<Var>& way : ways) {
    CAPTURE(&way - ways.data());
    check_attention(trial, scaled_dot_product_attention(way[0], way[1], way[2]), {x});
  }
}

TEST_CASE("moves that undo each other cost nothing, and others are kept") {
  Trial trial;
  const Var x = trial.floats({2, 6});
  const Var a = narrow(x, 1, 0, 2);
  const Var b = narrow(x, 1, 2, 4);
  const Var there = reshape(permute(reshape(x, {2, 2, 3}), {2, 0, 1}), {3, 4});
  CHECK(trial.calls({exp(concat({a, b}, 1))}) == "exp");
  CHECK(trial.calls({exp(transpose(there))}) == "exp");
  const std::vector<Var> all = {concat({a, b}, 1),
                                concat({b, a}, 1),
                                concat({a, a, a}, 1),
                                transpose(there),
                                transpose(reshape(there, {4, 3})),
                                grad(sum(a) + sum(b * b), x),
                                grad(sum(narrow(x, 1, 1, 2)) + sum(b * b), x),
                                grad(sum(a * a) + sum(narrow(x, 1, 2, 1)), x)};
  trial.check_same(all, all);
}

}  // namespace pullback::testing::attention_test
