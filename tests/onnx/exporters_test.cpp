// Files of PyTorch's exporters, from scripts/exporter_fixtures.py, against PyTorch's own training.
#include "graph/notes.hpp"
#include "onnx/model_builder.hpp"
#include "pullback/train.hpp"
#include "pullback/transform.hpp"

namespace pullback::testing {
namespace {

const Names default_exports = {"torchscript", "dynamo"};
const Names unfolded_exports = {"torchscript-unfolded", "dynamo-unfolded"};
const Names all_exports = {"torchscript", "dynamo", "torchscript-unfolded", "dynamo-unfolded"};

std::string exporter_fixture(const std::string& name) {
  return PULLBACK_SOURCE_DIR "/tests/fixtures/exporters/" + name;
}

Graph load_export(const std::string& model, const std::string& kind) {
  return load_model(exporter_fixture(model + "." + kind + ".onnx"));
}

std::int64_t weight_count(const Graph& graph) {
  std::int64_t count = 0;
  for (const Var parameter : graph.parameters()) count += parameter.value().size();
  return count;
}

void check_output(const Graph& graph, const NamedTensors& pytorch, const std::string& when) {
  const Tensor output = run(graph.outputs()[0], {{graph["x"], pytorch.at("x")}});
  CHECK_THAT(difference(output, pytorch.at(when), 1e-4), Catch::Matchers::Equals(""));
}

void check_training(const Graph& graph, const NamedTensors& pytorch) {
  CHECK(weight_count(graph) == pytorch.at("weights").item<std::int64_t>());
  check_output(graph, pytorch, "before");
  Trainer trainer(graph, Loss::mse(),
                  {.optimizer = sgd({.learning_rate = 0.1, .weight_decay = 0.05})});
  for (const double expected : pytorch.at("losses").to_vector<double>())
    CHECK(std::abs(trainer.step({pytorch.at("x"), pytorch.at("target")}) / expected - 1) < 1e-4);
  check_output(graph, pytorch, "after");
}

// Also after a round trip through our own export.
void check_trains_as_pytorch(const std::string& model, const Names& kinds) {
  const NamedTensors pytorch = load_tensors(exporter_fixture(model + ".safetensors"));
  for (const std::string& kind : kinds) {
    INFO(model << " by " << kind);
    const Graph graph = load_export(model, kind);
    const Graph again = from_onnx(to_onnx(graph));
    check_training(graph, pytorch);
    check_training(again, pytorch);
  }
}

void check_runs_but_does_not_train(const std::string& model, const std::string& kind) {
  INFO(model << " by " << kind);
  const Graph graph = load_export(model, kind);
  check_output(graph, load_tensors(exporter_fixture(model + ".safetensors")), "before");
  const char* remedy = kind == "dynamo" ? "optimize=False" : "do_constant_folding=False";
  CHECK_THROWS_WITH(Trainer(graph, Loss::mse()), mentions(remedy));
  CHECK_THROWS_WITH(Trainer(from_onnx(to_onnx(graph)), Loss::mse()), mentions(remedy));
}

}  // namespace

TEST_CASE("a tied embedding and head stay tied, and fresh biases stay apart") {
  check_trains_as_pytorch("tied", all_exports);
}

TEST_CASE("the shared layers of ALBERT are one layer") {
  check_trains_as_pytorch("albert", default_exports);
}

TEST_CASE("layers that start as copies of one train apart") {
  check_trains_as_pytorch("clones", default_exports);
}

TEST_CASE("fresh weights that an exporter merged, dropped or repeated come back") {
  check_trains_as_pytorch("fresh", default_exports);
}

TEST_CASE("the parts of a weight train as that weight") {
  check_trains_as_pytorch("sliced", default_exports);
  check_trains_as_pytorch("joined", default_exports);
  check_trains_as_pytorch("wide_lstm", {"dynamo"});
}

TEST_CASE("a scale trains as its logarithm if the model stores that") {
  check_trains_as_pytorch("logit_scale", all_exports);
}

TEST_CASE("the mean and deviation of the input and a table of sines do not train") {
  check_trains_as_pytorch("buffers", all_exports);
}

TEST_CASE("a buffer keeps its name, and can be unfrozen") {
  for (const std::string& kind : unfolded_exports) {
    Graph graph = from_onnx(to_onnx(load_export("buffers", kind)));
    const std::int64_t before = weight_count(graph);
    graph.unfreeze(graph["std"]);
    CHECK(weight_count(graph) == before + 3);
  }
}

TEST_CASE("a batch norm trains as in PyTorch, or as the filters and bias that it is folded into") {
  check_trains_as_pytorch("batch_norm", unfolded_exports);
  for (const std::string& kind : default_exports) {
    const Graph graph = load_export("batch_norm", kind);
    CHECK(weight_count(graph) == 3 * 3 * 2 + 3 + 2 * 3 + 2);
    CHECK_NOTHROW(Trainer(graph, Loss::mse()));
  }
}

TEST_CASE("what an exporter computed from a weight is refused, and the remedy works") {
  for (const char* model : {"masked", "scaled", "scaled_head"}) {
    for (const std::string& kind : default_exports) check_runs_but_does_not_train(model, kind);
    check_trains_as_pytorch(model, unfolded_exports);
  }
  for (const char* model : {"weight_norm", "unit_gain"}) {
    check_runs_but_does_not_train(model, "dynamo");
    check_trains_as_pytorch(model, {"torchscript", "torchscript-unfolded", "dynamo-unfolded"});
  }
}

TEST_CASE("the rest of a model trains once what the exporter computed is frozen") {
  Graph graph = load_export("scaled", "dynamo");
  for (const Var parameter : graph.parameters()) {
    if (!notes_of(parameter).untrainable.empty()) graph.freeze(parameter);
  }
  CHECK(graph.parameters() == std::vector{graph["bias"]});
  CHECK_NOTHROW(Trainer(graph, Loss::mse()));
}

}  // namespace pullback::testing
