// Graphs that repeat a layer are planned in parts, which must be invisible but for the cost.
#include <set>

#include "pullback/op_def.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

int bound_kernels = 0;

// The identity, which counts how often it is planned.
Var counted(Var x) {
  static const OpDef& op = register_op({
      .name = "test.counted",
      .inputs = {{"x"}},
      .infer = [](const Inference& node) -> Types { return {node.input().type()}; },
      .vjp = [](const Backward& node) -> Gradients { return {node.grad()}; },
      .kernel = [](Binding& node) -> Kernel {
        ++bound_kernels;
        return [count = element_count(node.input().shape()).value()](const Buffers& buffers) {
          std::copy_n(buffers.input<float>(), count, buffers.output<float>());
        };
      },
  });
  return apply_op(op.name, {x});
}

Var weight_for(Var x, const std::string& name, std::int64_t columns = 16) {
  return x.graph().parameter(name, float32, {x.dim(-1).value(), columns},
                             init::normal({.std = 0.3}));
}

Var feed_forward(Var x, int layer) {
  const std::string name = "layer" + std::to_string(layer);
  const Var hidden = gelu(counted(matmul(x, weight_for(x, name + "/up", 24))));
  return tanh(x + matmul(hidden, weight_for(hidden, name + "/down"))).named(name);
}

Var tower(Var x, int layers = 8) {
  for (int layer = 0; layer < layers; ++layer) x = feed_forward(x, layer);
  return x;
}

Tensor noise(const Ints& shape) {
  return initialize(init::normal(), float32, shape, shape.back() + shape.end()[-2], "noise");
}

// Two heads of keys serve four of queries, and are fed back as a language model's are.
struct Decoder {
  Decoder() {
    Var h = x;
    for (int layer = 0; layer < 4; ++layer) {
      const std::string name = std::to_string(layer);
      const auto heads = [&](const std::string& kind, std::int64_t count) {
        const Var all = matmul(h, weight_for(h, kind + name, 4 * count));
        return swap_axes(reshape(all, {2, "length", count, 4}), 1, 2);
      };
      const auto cached = [&](const std::string& kind) {
        pasts.push_back(graph.input("past_" + kind + name, float32, {2, 2, "past", 4}));
        return outputs.emplace_back(concat({pasts.back(), heads(kind, 2)}, 2));
      };
      const Var q = counted(heads("q", 4)), k = cached("k"), v = cached("v");
      const Var y =
          scaled_dot_product_attention(q, k, v, {.is_causal = true, .causal_offset = "past"});
      h = tanh(h + reshape(swap_axes(y, 1, 2), {2, "length", 16}));
    }
    outputs.push_back(h);
  }

  std::vector<Tensor> step(Interpreter& interpreter, const Tensor& tokens,
                           const std::vector<Tensor>& before = {}) const {
    Feeds feeds = {{x, tokens}};
    for (std::size_t i = 0; i < pasts.size(); ++i)
      feeds.push_back({pasts[i], before.empty() ? Tensor(float32, {2, 2, 0, 4}) : before[i]});
    return interpreter.run(outputs, feeds);
  }

  Graph graph;
  Var x = graph.input("x", float32, {2, "length", 16});
  std::vector<Var> pasts, outputs;
};

Tensor token(double value) { return Tensor::full(float32, {2, 1, 16}, value); }

}  // namespace

TEST_CASE("a new length plans a repeated layer once, to the same bits on any threads") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n", 16});
  const Var y = tower(x, 20);
  Interpreter interpreter(graph, {.threads = 2, .poison_memory = true});
  for (const std::int64_t n : {7, 1, 300, 0, 16, 7, 24}) {
    const Feeds feeds = {{x, noise({n, 16})}};
    bound_kernels = 0;
    const Tensor result = interpreter.run(y, feeds);
    CHECK(bound_kernels <= 2);
    CHECK(difference(result, Interpreter(graph, {.optimize = false}).run(y, feeds), 1e-4).empty());
    for (const int threads : {1, 5}) {
      Plan fresh = Interpreter(graph, {.threads = threads}).prepare({{x}, {{"n", n}}, {y}});
      CHECK(fresh.run({feeds[0].value})[0] == result);
    }
  }
}

TEST_CASE("layers that share a plan keep their own weights, frozen or changed") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n", 16});
  const Var y = tower(x);
  const Feeds feeds = {{x, noise({9, 16})}};
  Interpreter interpreter(graph);
  const Tensor before = interpreter.run(y, feeds);
  graph.set_value(graph["layer5/up"], noise({16, 24}));
  const Tensor after = interpreter.run(y, feeds);
  CHECK(after != before);
  CHECK(difference(after, Interpreter(graph, {.optimize = false}).run(y, feeds), 1e-4).empty());
  for (const Var parameter : graph.parameters()) graph.freeze(parameter);
  bound_kernels = 0;
  CHECK(interpreter.run(y, feeds) == after);
  CHECK(bound_kernels <= 2);
}

TEST_CASE("layers that share a plan keep their own names") {
  Graph graph;
  Var y = graph.input("x", float32, {"n", 16});
  Feeds feeds = {{y, noise({5, 16})}};
  for (int layer = 0; layer < 8; ++layer) {
    const std::string name = std::to_string(layer);
    const Var rows = graph.input("rows" + name, int64, {"n"});
    y = feed_forward(gather(y, rows).named("picked" + name), layer);
    feeds.push_back({rows, Tensor::full(int64, {5}, layer == 6 ? 99 : 0)});
  }
  Interpreter interpreter(graph);
  CHECK_THROWS_WITH(interpreter.run(y, feeds), mentions("\"picked6\": gather"));
  bound_kernels = 0;
  std::set<std::string> names;
  for (const KernelCall& call : interpreter.prepare({graph.inputs(), {{"n", 4}}, {y}}).calls()) {
    if (call.op == "gather") names.insert(call.node);
  }
  CHECK(bound_kernels <= 2);
  CHECK(names.size() == 8);
}

TEST_CASE("a node that simplifying drops still refuses sizes that do not suit it") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n", 16});
  const Var pairs = reshape(x, {Dim("n") / 2, 32}).named("pairs");
  const Var y = tower(reshape(pairs, {"n", 16}));
  Interpreter interpreter(graph);
  CHECK(interpreter.run(y, {{x, noise({6, 16})}}).shape() == Ints{6, 16});
  CHECK_THROWS_WITH(interpreter.run(y, {{x, noise({7, 16})}}),
                    mentions("\"pairs\": reshape") && mentions("n = 7"));
}

TEST_CASE("after a shape that depends on a value, only the layers that it reaches are planned") {
  Graph graph;
  const Var x = graph.input("x", float32, {12, 16});
  const Var keep = graph.input("keep", boolean, {12});
  const Var early = feed_forward(x, 100);
  const Var kept = tower(boolean_mask(early, keep), 10);
  Var again = boolean_mask(kept, sum(kept, {.axes = 1}) > 0);
  for (int layer = 20; layer < 30; ++layer) again = feed_forward(again, layer);
  const std::vector<Var> outputs = {again, early, kept, x, sum(again) + sum(early), kept};
  Interpreter interpreter(graph, {.poison_memory = true});
  for (const int count : {5, 12, 0, 1, 5, 9}) {
    Numbers flags(12);
    std::fill_n(flags.begin(), count, 1);
    const Feeds feeds = {{x, noise({12, 16})}, {keep, tensor({12}, flags, boolean)}};
    bound_kernels = 0;
    const std::vector<Tensor> results = interpreter.run(outputs, feeds);
    CHECK(bound_kernels <= 7);
    const auto expected = Interpreter(graph, {.optimize = false}).run(outputs, feeds);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      CHECK(difference(results[i], expected[i], 1e-4).empty());
  }
}

TEST_CASE("training on batches of varying length updates in place what a plain run computes") {
  Graph graph;
  const Var x = graph.input("x", float32, {"n", 16});
  const Var loss = mean(square(tower(x, 12) - 0.5));
  const std::vector<Var> weights = graph.parameters(), gradients = grad(loss, weights);
  std::vector<Update> updates;
  std::vector<Var> next;
  for (std::size_t i = 0; i < weights.size(); ++i)
    updates.push_back({weights[i], next.emplace_back(weights[i] - 0.1 * gradients[i])});
  Interpreter interpreter(graph), plain(graph, {.optimize = false});
  for (const std::int64_t n : {3, 40, 1, 17}) {
    const Feeds feeds = {{x, noise({n, 16})}};
    const std::vector<Tensor> expected = plain.run(next, feeds);
    const void* const memory = weights[3].value().data();
    bound_kernels = 0;
    interpreter.run({loss}, feeds, updates);
    CHECK(bound_kernels <= 3);
    CHECK((n == 3 || weights[3].value().data() == memory));
    for (std::size_t i = 0; i < weights.size(); ++i)
      CHECK(difference(weights[i].value(), expected[i], 1e-4).empty());
  }
}

TEST_CASE("a cache that is fed back grows in place, to the bits of a plan that copies it") {
  const Decoder model;
  Interpreter interpreter(model.graph, {.poison_memory = true});
  std::vector<Tensor> cache = model.step(interpreter, noise({2, 5, 16})), dense = cache;
  int steps_without_memory = 0;
  for (std::int64_t past = 5; past < 75; ++past) {
    std::vector<Tensor> inputs = {token(0.01 * static_cast<double>(past))};
    inputs.insert(inputs.end(), dense.begin(), dense.end() - 1);
    dense =
        interpreter.prepare({model.graph.inputs(), {{"length", 1}, {"past", past}}, model.outputs})
            .run(inputs);
    // While the old tensors live, a copy of the cache would take more than the new row does.
    const std::size_t before = memory_in_use();
    bound_kernels = 0;
    const std::vector<Tensor> longer = model.step(interpreter, inputs[0], cache);
    steps_without_memory += memory_in_use() < before + dense[0].byte_size() ? 1 : 0;
    CHECK((past == 5 || bound_kernels == 0));
    REQUIRE(longer.back() == dense.back());
    cache = longer;
  }
  CHECK(cache == dense);
  CHECK(steps_without_memory >= 55);
}

TEST_CASE("a cache that grows in place is still a value") {
  const Decoder model;
  Interpreter interpreter(model.graph), plain(model.graph, {.optimize = false});
  const std::vector<Tensor> start = model.step(interpreter, noise({2, 3, 16}));
  const std::vector<Tensor> left = model.step(interpreter, token(1), start);
  const std::vector<Tensor> right = model.step(interpreter, token(-1), start);
  const auto check_step = [&](const std::vector<Tensor>& actual, double value,
                              const std::vector<Tensor>& before) {
    const std::vector<Tensor> expected = model.step(plain, token(value), before);
    for (std::size_t i = 0; i < actual.size(); ++i)
      CHECK(difference(actual[i], expected[i], 1e-5).empty());
  };
  check_step(left, 1, start);
  check_step(right, -1, start);

  std::vector<Tensor> edited = left;
  edited[0].mutable_values<float>()[5] = 9;
  std::swap(edited[1], edited[2]);
  check_step(model.step(interpreter, token(2), edited), 2, edited);
  check_step(model.step(interpreter, token(3), left), 3, left);
  CHECK(left[0].values<float>()[5] != 9);
  CHECK(left[0].rows(1, 2).reshape({32}).values<float>()[31] == left[0].to_vector<double>()[63]);
}
