// The kernels of the recurrent layers, against the `scan` that a plain plan runs.
#include <cmath>
#include <limits>

#include "pullback/pullback.hpp"
#include "support/run.hpp"
#include "support/simd_targets.hpp"

namespace pullback::testing::fused_recurrence_test {

using Vars = std::vector<Var>;
using Tensors = std::vector<Tensor>;

struct Layer {
  std::string op;
  std::int64_t gates;
  Attrs attrs = {};
};

const Layer lstm_layer = {"lstm", 4};
const Layer layers[] = {lstm_layer, {"gru", 3}, {"rnn", 1}, {"rnn", 1, {{"activation", "relu"}}}};

// Parameters for every input of a layer with 3 features.
struct Model {
  Model(const Layer& layer, std::int64_t time, std::int64_t batch, std::int64_t size,
        std::int64_t directions = 1)
      : layer(layer) {
    const std::int64_t rows = layer.gates * size;
    std::vector<Ints> shapes = {{time, batch, 3},         {directions, rows, 3},
                                {directions, rows, size}, {directions, rows},
                                {directions, rows},       {directions, batch, size}};
    if (layer.op == "lstm") shapes.push_back(shapes.back());
    for (const Ints& shape : shapes) {
      const Var drawn =
          graph.parameter("p" + std::to_string(xs.size()), float32, shape, init::normal());
      xs.push_back(drawn);
      inputs.push_back(xs.size() == 3 ? drawn / std::sqrt(static_cast<float>(size)) : drawn);
    }
    if (layer.op == "lstm") inputs.emplace_back();
  }

  Vars apply(Attrs attrs = {}) {
    attrs.insert(attrs.end(), layer.attrs.begin(), layer.attrs.end());
    return graph.apply(layer.op, inputs, attrs);
  }

  // The cotangents are the values themselves.
  Vars with_gradients(Vars ys) const {
    for (const Var gradient : vjp(ys, xs, ys)) ys.push_back(gradient);
    return ys;
  }

  Tensors run(const Vars& ys, InterpreterOptions options = {}) {
    options.poison_memory = true;
    return Interpreter(graph, options).run(ys);
  }

  std::string calls(const Vars& ys) {
    return Interpreter(graph).prepare({.outputs = ys}).describe();
  }

  Layer layer;
  Graph graph;
  Vars xs, inputs;
};

void check_all_close(const Tensors& actual, const Tensors& expected, double tolerance = 1e-4) {
  for (std::size_t i = 0; i < actual.size(); ++i) {
    INFO("result " << i);
    CHECK_THAT(difference(actual[i], expected[i], tolerance), Catch::Matchers::Equals(""));
  }
}

std::size_t occurrences(std::string_view text, std::string_view word) {
  std::size_t count = 0;
  for (auto at = text.find(word); at != text.npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST_CASE("each cell's kernels agree with its scan over ragged sequences, in both layouts") {
  for (const Layer& layer : layers) {
    for (const bool batch_first : {false, true}) {
      INFO(layer.op << (batch_first ? ", batch first" : ""));
      Model model(layer, 4, 4, 19, 2);
      const Var lengths = model.graph.constant(tensor({4}, {2, 4, 0, 3}, int64));
      const Var running = unsqueeze(sequence_mask(lengths, 4), -1);
      model.inputs[0] = where(batch_first ? running : permute(running, {1, 0, 2}), model.inputs[0],
                              std::numeric_limits<float>::quiet_NaN());
      model.inputs.push_back(lengths);
      const Vars ys = model.with_gradients(
          model.apply({{"direction", "bidirectional"}, {"batch_first", batch_first}}));
      const Tensors expected = model.run(ys, {.optimize = false});
      for_each_simd_target([&] { check_all_close(model.run(ys), expected); });
    }
  }
}

TEST_CASE("a recurrent layer has the same bits however threads divide its rows or its weights") {
  for (const auto& [batch, size] : {std::pair(53, 33), std::pair(13, 187)}) {
    Model model(lstm_layer, 3, batch, size);
    const Vars ys = model.with_gradients(model.apply());
    const Tensors serial = model.run(ys, {.threads = 1});
    check_all_close(serial, model.run(ys, {.optimize = false}), 1e-3);
    for (const int threads : {2, 5}) CHECK(model.run(ys, {.threads = threads}) == serial);
  }
}

TEST_CASE("a gradient walks forwards once, and makes no transposed or zero sequences") {
  Model model(lstm_layer, 3, 5, 2);
  model.inputs[0] = permute(model.inputs[0], {1, 0, 2});
  model.inputs[5] = model.inputs[6] = {};
  const Var output = permute(model.apply()[0], {1, 0, 2});
  const Var last = model.graph.constant(Tensor::scalar(-1));
  for (const Var read : {gather(output, last, 1), narrow(output, 1, 1, 2)}) {
    const Vars ys = model.with_gradients({read});
    const std::string calls = model.calls(ys);
    INFO(calls);
    CHECK(occurrences(calls, "recurrent_walk_backward(") == 1);
    CHECK(occurrences(calls, "recurrent_walk(") == 1);
    for (const char* op : {"permute(", "scatter(", "slice_backward(", "scan ("})
      CHECK(occurrences(calls, op) == 0);
    check_all_close(model.run(ys), model.run(ys, {.optimize = false}));
  }
}

TEST_CASE("a gradient that only looks like a range of steps is taken whole") {
  Model model(lstm_layer, 3, 3, 3);
  const Var output = model.apply()[0];
  const Var one = model.graph.constant(Tensor::scalar(1));
  const Var pair = model.graph.constant(tensor({2}, {2, 0}, int64));
  for (const Var read : {gather(output, one, 1), gather(output, pair, 0), narrow(output, 2, 1, 2),
                         slice(output, 0, 0, 3, 2), reverse(narrow(output, 0, 0, 2), 2)}) {
    const Vars ys = model.with_gradients({read});
    check_all_close(model.run(ys), model.run(ys, {.optimize = false}));
  }
}

TEST_CASE("blocks that are reordered and put back are not copied") {
  Graph graph;
  const Var weight = graph.parameter("weight", float32, {8, 3}, init::normal());
  const Var exported = unsqueeze(
      concat({slice(weight, 0, 0, 2), slice(weight, 0, 6, 8), narrow(weight, 0, 2, 4)}), 0);
  const Vars blocks = split(exported, {.parts = 4, .axis = 1});
  const Var restored = concat({blocks[0], blocks[2], blocks[3], blocks[1]}, 1);
  CHECK(occurrences(Interpreter(graph).prepare({.outputs = {restored}}).describe(), "concat(") ==
        0);
  CHECK(run(restored) == weight.value().reshape({1, 8, 3}));

  // `run` compares with the plain plan.
  for (const Var other : {concat({blocks[0], blocks[3], blocks[2], blocks[1]}, 1),
                          concat({blocks[0], blocks[2], blocks[3]}, 1),
                          concat({blocks[0], blocks[2], blocks[3], blocks[1]}, 2)})
    CHECK(numbers(other) != numbers(restored));
}

}  // namespace pullback::testing::fused_recurrence_test
