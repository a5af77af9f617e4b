// Adapters, quantised weights, the loss of a language model, and recomputation.
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "io/scratch.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace fine_tuning {

using namespace pullback;
using namespace pullback::testing;

// Its table of 40 tokens is also its last layer.
Graph language_model() {
  Graph graph({.seed = 3});
  const auto weight = [&](const std::string& name, const Ints& shape) {
    return graph.parameter(name + ".weight", float32, shape, init::normal({.std = 0.15}));
  };
  const Var table = weight("embed", {40, 64});
  Var h = embedding(table, graph.input("input_ids", int64, {"batch", "length"}));
  for (const std::string layer : {"layers.0.", "layers.1."}) {
    const Var q = linear(h, weight(layer + "q_proj", {64, 64}));
    const Var v = matmul(h, transpose(weight(layer + "v_proj", {64, 64})));
    h = h + tanh(matmul(scaled_dot_product_attention(q, h, v, {.is_causal = true}),
                        weight(layer + "conv1d", {64, 64})));
  }
  graph.set_outputs({linear(h, table).named("logits")});
  return graph;
}

const Tensor text = tensor({2, 6}, {1, 5, 9, 2, 7, 3, 8, 8, 4, 39, 0, 6}, int64);

Tensor logits_of(const Graph& model) {
  return Interpreter(model).run(model["logits"], {{model["input_ids"], text}});
}

double train(const Graph& model, int steps) {
  Trainer trainer(model, Loss::next_token(), {.optimizer = adam({.learning_rate = 0.01})});
  double loss = 0;
  for (int step = 0; step < steps; ++step) loss = trainer.step({text, text});
  return loss;
}

TEST_CASE("the next-token loss shifts the labels, and -100 counts for nothing") {
  Graph graph;
  const Var x = graph.input("x", float32, {"batch", 3, 2});
  graph.set_outputs({x * graph.parameter("w", Tensor::scalar(1.0F))});
  const Dataset data = {
      {"x", tensor({2, 3, 2}, {0, 0, 0, std::log(3), 9, 0, 5, 0, std::log(7), 0, 0, 9})},
      {"target", tensor({2, 3}, {0, 0, 1, -100, -100, 1}, int64)}};
  for (const std::int64_t batch_size : {1, 2}) {
    const Evaluation result = evaluate(graph, Loss::next_token(), data, {.batch_size = batch_size});
    CHECK(*result.perplexity == Approx(std::cbrt(2 * 4.0 / 3 * 8)));
    CHECK(!result.classification);
  }
  const Evaluation unshifted = evaluate(graph, Loss::cross_entropy(), data);
  CHECK(unshifted.loss == Approx((std::log(2) + std::log(4) + 9) / 4).epsilon(1e-4));
  CHECK(!unshifted.perplexity);
  const Dataset wrong = {{"x", Tensor(float32, {1, 3, 2})},
                         {"target", tensor({1, 3}, {0, -1, 0}, int64)}};
  CHECK_THROWS_WITH(evaluate(graph, Loss::next_token(), wrong), mentions("the label -1 in row 0"));
}

TEST_CASE("adapters change nothing at first, train alone, and merge into their weights") {
  const std::int64_t bits = GENERATE(32, 8, 4);
  const Graph base = bits == 32 ? language_model() : quantize(language_model(), {.bits = bits});
  const Graph adapted = add_lora(base, "*", {.rank = 3, .alpha = 6});
  CHECK(difference(logits_of(adapted), logits_of(base), 1e-6).empty());
  CHECK(adapted.parameters().size() == 14);
  CHECK(adapted["layers.1.v_proj.lora_A.weight"].shape() == Shape{3, 64});
  const double before = train(adapted, 1);
  CHECK(train(adapted, 30) < before / 2);
  CHECK(adapted["embed.weight"].value() == base["embed.weight"].value());

  const Graph merged = merge_lora(from_json(to_json(adapted)));
  CHECK(difference(logits_of(merged), logits_of(adapted), 1e-4).empty());
  CHECK(!merged.find("embed.lora_B.weight").exists());
  CHECK(merged["layers.0.conv1d.weight"].kind() == VarKind::parameter);
  CHECK(merged["embed.weight"].value() == base["embed.weight"].value());
  CHECK(merged.find("embed.weight_merged").exists());
}

TEST_CASE("adapters refuse what they cannot do") {
  const Graph model = language_model();
  CHECK_THROWS_WITH(add_lora(model, "layers.0.q_prj.weight"), mentions("layers.0.q_proj.weight"));
  CHECK_THROWS_WITH(add_lora(model, "*", {.rank = 0}), mentions("at least 1"));
  CHECK_THROWS_WITH(add_lora(add_lora(model, "*q_proj*"), "*"), mentions("has adapters already"));
  CHECK_THROWS_WITH(merge_lora(model), mentions("no adapters"));
}

TEST_CASE("quantised weights keep their names, take few bytes and survive every format") {
  const auto [bits, tolerance] = GENERATE(table<std::int64_t, double>({{8, 0.01}, {4, 0.15}}));
  const Graph model = language_model();
  const Graph small = quantize(model, {.bits = bits});
  CHECK(small["layers.0.q_proj.weight"].value().byte_size() == std::size_t(bits * 64 * 64 / 8));
  CHECK(small.parameters().empty());
  const Numbers exact = logits_of(model).to_vector<double>();
  const Numbers rough = logits_of(small).to_vector<double>();
  double error = 0, size = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(exact[i] - rough[i], 2);
    size += exact[i] * exact[i];
  }
  CHECK(std::sqrt(error / size) < 2 * tolerance);
  CHECK((to_onnx(small).find("MatMulNBits") != std::string::npos) == (bits == 4));
  for (const Graph& copy : {from_json(to_json(small)), from_onnx(to_onnx(small))}) {
    CHECK(difference(logits_of(copy), logits_of(small), 1e-5).empty());
    CHECK(add_lora(copy, "*.q_proj.weight").parameters().size() == 4);
  }
  CHECK_THROWS_WITH(quantize(small), mentions("quantised already"));
  Graph broken = model.clone();
  broken.set_value(broken["embed.weight"], Tensor::full(float32, {40, 64}, NAN));
  CHECK_THROWS_WITH(quantize(broken), mentions("\"embed.weight\": it holds NaN"));
}

TEST_CASE("adapters are saved under PEFT's names") {
  const Scratch folder;
  const Graph model = add_lora(add_lora(language_model(), "*q_proj*"), "*.1.v_proj*", {2, 5});
  save_lora(model, folder / "new/adapter");
  const NamedTensors saved = load_tensors(folder / "new/adapter/adapter_model.safetensors");
  CHECK(saved.size() == 6);
  CHECK(saved.at("base_model.model.layers.1.v_proj.lora_B.weight").shape() == Ints{64, 2});
  const auto config =
      nlohmann::json::parse(std::ifstream(folder / "new/adapter/adapter_config.json"));
  CHECK(config["r"] == 8);
  CHECK(config["rank_pattern"] == nlohmann::json{{"layers.1.v_proj", 2}});
  CHECK(config["alpha_pattern"] == nlohmann::json{{"layers.1.v_proj", 5}});
  CHECK(config["target_modules"].size() == 3);
}

Var block(Var x, Var w) { return x + tanh(matmul(sin(matmul(dropout(x, {.rate = 0.1}), w)), w)); }

Graph tower(bool recomputes) {
  Graph graph({.seed = 1});
  Var h = graph.input("x", float32, {"batch", 32});
  for (int layer = 0; layer < 24; ++layer) {
    const Var w =
        graph.parameter("w" + std::to_string(layer), float32, {32, 32}, init::normal({.std = 0.1}));
    h = recomputes ? recompute({h}, [&](const Vars& x) { return Vars{block(x[0], w)}; })[0]
                   : block(h, w);
  }
  graph.set_outputs({mean(square(h)).named("loss")});
  return graph;
}

TEST_CASE("recompute stores only its inputs, and gives the same gradients") {
  const Tensor x = initialize(init::normal(), float32, {500, 32}, 0, "x");
  const auto gradients = [&](bool recomputes) {
    const Graph graph = tower(recomputes);
    Plan plan = Interpreter(graph).prepare(
        {graph.inputs(), {{"batch", 500}}, grad(graph["loss"], graph.parameters())});
    return std::pair(plan.run({x}), plan.arena_bytes());
  };
  const auto [stored, stored_bytes] = gradients(false);
  const auto [again, fewer_bytes] = gradients(true);
  CHECK(fewer_bytes < stored_bytes / 2);
  for (std::size_t i = 0; i < stored.size(); ++i)
    CHECK(difference(again[i], stored[i], 1e-5).empty());
}

TEST_CASE("a step that would pass the memory limit recomputes, to the same bits") {
  const Tensor x = initialize(init::normal(), float32, {2000, 32}, 0, "x");
  const Limits usual = limits();
  std::int64_t needed = 0;
  const auto weights_after_steps = [&](double share) {
    const Graph graph = tower(false);
    Trainer trainer(graph, graph["loss"], {.optimizer = adam()});
    const std::int64_t before = memory_in_use();
    const std::shared_ptr<void> restore(nullptr, [&](void*) { set_limits(usual); });
    if (share < 1) set_limits({.memory = before + std::int64_t(share * double(needed))});
    for (int step = 0; step < 3; ++step) trainer.step({x});
    if (share == 1) needed = memory_in_use() - before;
    std::vector<Tensor> values;
    for (const Var each : graph.parameters()) values.push_back(each.value());
    return values;
  };
  const std::vector<Tensor> unlimited = weights_after_steps(1);
  for (const double share : {0.8, 0.5, 0.3}) CHECK((weights_after_steps(share) == unlimited));
  CHECK_THROWS_AS(weights_after_steps(0.02), LimitError);
}

}  // namespace fine_tuning
