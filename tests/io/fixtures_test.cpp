// The files of tests/fixtures, which every later version must open.
#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace fixtures_test {

using namespace pullback;
using nlohmann::json;

std::string v1(const std::string& name) { return PULLBACK_SOURCE_DIR "/tests/fixtures/v1/" + name; }

const NamedTensors& expected() {
  static const NamedTensors tensors = load_tensors(v1("expected.safetensors"));
  return tensors;
}

// SIMD targets round differently.
void check_expected(const std::string& name, const Tensor& value) {
  INFO(name);
  CHECK(testing::difference(value, expected().at(name), 1e-4).empty());
}

void check_outputs(const std::string& prefix, const Graph& graph, const Feeds& feeds = {}) {
  const std::vector<Tensor> results = Interpreter(graph).run(graph.outputs(), feeds);
  CHECK(std::ssize(results) == std::ranges::count_if(expected(), [&](const auto& named) {
          return named.first.starts_with(prefix);
        }));
  for (std::size_t i = 0; i < results.size(); ++i)
    check_expected(prefix + graph.outputs()[i].name(), results[i]);
}

TEST_CASE("a model of version 1 computes what it did, in each spelling") {
  const std::string name = GENERATE("model.json", "model-apart.json", "model.safetensors");
  CAPTURE(name);
  Graph graph = load_model(v1(name));
  CHECK(to_json(graph) == to_json(load_model(v1("model.json"))));
  CHECK(graph["x"].shape() == Shape{"batch", 4});
  for (const std::string stored : {"float16", "bfloat16", "float32"})
    CHECK(graph[stored].value() == expected().at("bits/" + stored));
  // The second run has other state, and draws anew.
  for (const char* run : {"first/", "second/"})
    check_outputs(run, graph, {{graph["x"], expected().at("x")}});

  CHECK_THROWS_WITH(for_inference(graph), mentions("gradient"));
  CHECK(graph["paused"].kind() == VarKind::constant);
  graph.unfreeze(graph["paused"]);
  CHECK(graph.update(graph["paused"]).producer().is("mul"));
}

TEST_CASE("what is frozen in a file of version 1 thaws to what it was") {
  Graph graph = load_model(v1(GENERATE("frozen.json", "frozen.onnx")));
  CHECK(unfreeze(graph, "*").size() == 2);
  CHECK(graph["weight"].kind() == VarKind::parameter);
  CHECK(graph["level"].kind() == VarKind::state);
  CHECK(testing::numbers(graph["y"]) == testing::Numbers{2, 3, 5, 7, 0, 1});
}

TEST_CASE("the initialisers of version 1 draw what they did") {
  check_outputs("initialized/", load_model(v1("initialized.json")));
}

// As the program that saved the checkpoint builds it. The names that it leaves to the library
// count.
Graph checkpoint_model() {
  Graph graph({.seed = 9});
  const Var x = graph.input("x", float32, {"batch", 4});
  const Var hidden = matmul(x, graph.parameter("w1", float32, {4, 6}, init::normal()));
  const Var scale = graph.parameter("scale", float32, {6}, init::constant(1));
  const Var bias = graph.parameter("bias", float32, {6}, init::constant(0));
  const Var mean = graph.state("mean", float32, {6}, init::constant(0));
  const Var variance = graph.state("variance", float32, {6}, init::constant(1));
  const Var kept = dropout(tanh(batch_norm(hidden, scale, bias, mean, variance)), {.rate = 0.25});
  graph.set_outputs(
      {matmul(kept, graph.parameter("w2", float32, {6, 3}, init::normal())).named("logits")});
  return graph;
}

TEST_CASE("a checkpoint of version 1 resumes as it did") {
  const bool is_built = GENERATE(false, true);
  const Graph model = is_built ? checkpoint_model() : load_model(v1("checkpoint.safetensors"));
  Trainer trainer(model, Loss::cross_entropy(), {.optimizer = adam({.learning_rate = 0.05})});
  CHECK(trainer.load_checkpoint(v1("checkpoint.safetensors")) == Metadata{{"note", "kept"}});
  CHECK(trainer.steps() == 6);
  const Dataset data = {{"x", expected().at("data/x")}, {"target", expected().at("data/target")}};
  const Progress end = trainer.fit(
      data, {.batch_size = 4, .epochs = 3, .seed = 5, .validation = data, .keep_best = true});
  CHECK(end.step == 12);
  check_expected("resumed/mean_loss", Tensor::scalar(end.mean_loss));
  for (const std::string name : {"w1", "scale", "bias", "mean", "variance", "w2"})
    check_expected("resumed/" + name, model[name].value());
}

TEST_CASE("the ops of version 1 keep their names, attributes and results") {
  check_outputs("ops/", load_model(v1("ops.json")));
}

TEST_CASE("the attributes that a file of version 1 leaves out keep their defaults") {
  const json defaults = json::parse(std::ifstream(v1("defaults.json")));
  json document = json::parse(std::ifstream(v1("ops.json")));
  const std::string spelled_out = to_json(from_json(document.dump()));
  std::size_t left_out = 0;
  for (json& node : document["nodes"]) {
    for (const auto& [name, value] : defaults.at(node["op"].get<std::string>()).items()) {
      if (node["attrs"].at(name) == value) left_out += node["attrs"].erase(name);
    }
  }
  CHECK(left_out > 400);
  CHECK((to_json(from_json(document.dump())) == spelled_out));
}

}  // namespace fixtures_test
