#include <limits>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace pullback::testing::rnn_test {

Var constant(Graph& graph, const Ints& shape, const Numbers& values, DType dtype = float32) {
  return graph.constant(tensor(shape, values, dtype));
}

Var drawn(Graph& graph, std::string_view name, const Ints& shape) {
  return graph.parameter(name, float32, shape, init::normal());
}

// For 3 features and a state of 2.
RnnWeights drawn_weights(Graph& graph, std::int64_t gates) {
  return {drawn(graph, "w", {2 * gates, 3}), drawn(graph, "r", {2 * gates, 2}),
          drawn(graph, "b", {2 * gates}), drawn(graph, "c", {2 * gates})};
}

void check_same(Var actual, Var expected) {
  CHECK_THAT(difference(run(actual), run(expected), 1e-6), Catch::Matchers::Equals(""));
}

TEST_CASE("each direction covers a row's own steps, and padding has no effect") {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  Graph graph;
  const Var x = graph.input("x", float32, {"batch", "time", 1});
  const Var lengths = graph.input("lengths", int32, {"batch"});
  const Var hidden = graph.input("hidden", float32, {2, "batch", 1});
  const Feeds feeds = {{x, tensor({3, 3, 1}, {1, 2, 3, 4, 5, nan, nan, nan, nan})},
                       {lengths, tensor({3}, {3, 2, 0}, int32)},
                       {hidden, tensor({2, 3, 1}, {0, 0, 7, 0, 0, 8})}};
  // With these weights the state is a running sum.
  const Var weight = graph.parameter("weight", tensor({2, 1, 1}, {1, 1}));
  const auto [output, last] =
      rnn(x, {weight, constant(graph, {2, 1, 1}, {1, 1})}, hidden,
          {.direction = RnnDirection::bidirectional, .batch_first = true, .lengths = lengths},
          {.activation = RnnActivation::affine});
  CHECK(output.shape() == Shape{"batch", "time", 2});
  CHECK(last.shape() == hidden.shape());
  check_close(run(output, feeds), {3, 3, 2},
              {1, 6, 3, 5, 6, 3, 4, 9, 9, 5, 0, 0, 0, 0, 0, 0, 0, 0});
  check_close(run(last, feeds), {2, 3, 1}, {6, 9, 7, 6, 9, 8});
  check_close(run(grad(output, weight), feeds), {2, 1, 1}, {23, 28});
  check_close(run(grad(last, x), feeds), {3, 3, 1}, {2, 2, 2, 2, 2, 0, 0, 0, 0});
}

TEST_CASE("a layer goes on from the state of an earlier call") {
  Graph graph;
  const Var x = drawn(graph, "x", {5, 2, 3});
  const RnnWeights weights = drawn_weights(graph, 4);
  const LstmOptions options = {.peephole = drawn(graph, "peephole", {6})};
  const LstmResult whole = lstm(x, weights, {}, {}, options);
  const LstmResult head = lstm(narrow(x, 0, 0, 2), weights, {}, {}, options);
  const LstmResult tail = lstm(narrow(x, 0, 2, 3), weights, head.state, {}, options);
  check_same(concat({head.output, tail.output}), whole.output);
  check_same(tail.state.cell, whole.state.cell);
  check_same(grad(tail.state.hidden, x), grad(whole.state.hidden, x));
}

TEST_CASE("a layer is its cell at each step") {
  Graph graph;
  const Var x = drawn(graph, "x", {3, 2, 3});
  const RnnWeights weights = drawn_weights(graph, 3);
  const GruOptions options = {.linear_before_reset = false};
  Var hidden;
  for (const Var step : unstack(reverse(x, 0))) hidden = gru_cell(step, weights, hidden, options);
  check_same(gru(x, weights, {}, {.direction = RnnDirection::reverse}, options).hidden, hidden);
}

TEST_CASE("cells take their options") {
  Graph graph;
  const Var one = constant(graph, {1, 1}, {1});
  const auto column = [&](const Numbers& values) {
    return constant(graph, {std::ssize(values), 1}, values);
  };
  constexpr RnnActivation affine = RnnActivation::affine;

  check_close(run(rnn_cell(one, {column({5}), one}, one, {affine, {2, 1}, 3})), {1, 1}, {7});

  // The reset and update gates are 0.5 and 0.25, and the candidate's hidden bias is 8.
  const RnnWeights unit = {
      column({1, 0.5, 0}), column({0, 0, 2}), {}, constant(graph, {3}, {0, 0, 8})};
  GruOptions gated = {affine, {2}, affine, {0.5}};
  check_close(run(gru_cell(one, unit, one, gated)), {1, 1}, {0.75 * 10 + 0.25});
  gated.linear_before_reset = false;
  check_close(run(gru_cell(one, unit, one, gated)), {1, 1}, {0.75 * 18 + 0.25});

  // The input, forget and output gates are 0.25, 0.5 and 1, and the candidate is clipped to 2.
  const RnnWeights memory = {column({0.25, 0.5, 9, 1}), column({0, 0, 0, 0})};
  const LstmState state = {.cell = column({8})};
  LstmOptions options = {affine, {}, affine, {}, affine, {10}, 2};
  check_close(run(lstm_cell(one, memory, state, options).cell), {1, 1}, {4.5});
  check_close(run(lstm_cell(one, memory, state, options).hidden), {1, 1}, {20});
  options.clip_output = false;
  options.input_forget = true;
  check_close(run(lstm_cell(one, memory, state, options).hidden), {1, 1}, {65});
}

}  // namespace pullback::testing::rnn_test
