// What a model has beside its computation: optional inputs, doc strings and properties.
#include "graph/notes.hpp"
#include "onnx/model_builder.hpp"
#include "pullback/autodiff.hpp"
#include "pullback/ops/math.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback::testing {
namespace {

// reshape(min(x * -gain, ceiling), shape), where all but x have initialisers.
Onnx with_optional_inputs() {
  return Onnx()
      .input("x", {4})
      .input("gain")
      .input("ceiling")
      .input("shape", {2}, int64)
      .input("unused", {1}, int64)
      .stored("gain", tensor({}, {-2}))
      .stored("ceiling", tensor({}, {6}))
      .stored("shape", int64s({2, 2}))
      .stored("unused", int64s({1}))
      .node("Neg", {"gain"}, {"factor"})
      .node("Mul", {"x", "factor"}, {"scaled"})
      .node("Clip", {"scaled", "", "ceiling"}, {"clipped"})
      .node("Reshape", {"clipped", "shape"}, {"y"})
      .output("y");
}

}  // namespace

TEST_CASE("a value that is fed to an input with an initialiser takes effect, also after export") {
  const Graph first = with_optional_inputs().import();
  const Graph second = from_onnx(to_onnx(first));
  for (const Graph* each : {&first, &second}) {
    const Graph& graph = *each;
    CHECK(graph.inputs() == std::vector{graph["x"]});
    CHECK(graph.optional_inputs().size() == 4);
    CHECK(graph.parameters() == std::vector{graph["gain"]});
    const Tensor x = tensor({4}, {1, 2, 3, 4});
    check_close(run(graph["y"], {{graph["x"], x}}), {2, 2}, {2, 4, 6, 6});
    check_close(run(graph["y"], {{graph["x"], x},
                                 {graph["gain"], tensor({}, {-3})},
                                 {graph["ceiling"], tensor({}, {10})},
                                 {graph["shape"], int64s({4, 1})}}),
                {4, 1}, {3, 6, 9, 10});
  }
}

TEST_CASE("running statistics and literals may be optional inputs too") {
  const Graph graph = Onnx()
                          .input("x", {1, 1})
                          .input("mean", {1})
                          .input("val_1")
                          .stored("one", tensor({1}, {1}))
                          .stored("mean", tensor({1}, {0}))
                          .stored("val_1", tensor({}, {1}))
                          .node("BatchNormalization", {"x", "one", "one", "mean", "one"}, {"h"})
                          .node("Neg", {"val_1"}, {"shift"})
                          .node("Add", {"h", "shift"}, {"y"})
                          .output("y")
                          .import();
  CHECK(graph["mean"].kind() == VarKind::state);
  check_close(run(graph["y"], {{graph["x"], tensor({1, 1}, {5})},
                               {graph["mean"], tensor({1}, {2})},
                               {graph["val_1"], tensor({}, {10})}}),
              {1, 1}, {-6}, 1e-4);
}

TEST_CASE("before IR version 4, an initialiser that is listed as an input is not one") {
  Onnx model = with_optional_inputs();
  model.model.ir_version = 3;
  const Graph graph = model.import();
  CHECK(graph.optional_inputs().empty());
  CHECK(graph["y"].shape() == Shape{2, 2});
}

TEST_CASE("a gradient that is stopped stays so after an export") {
  Graph graph;
  const Var x = graph.input("x", float32, {});
  graph.set_outputs({(x * stop_gradient(x)).named("y")});
  const Graph again = from_onnx(to_onnx(graph));
  CHECK(numbers(grad(again["y"], again["x"]), {{again["x"], tensor({}, {3})}}) == Numbers{3});
}

TEST_CASE("doc strings and properties survive an import and an export") {
  Onnx built = Onnx()
                   .input("x", {2})
                   .stored("w", wave({2}))
                   .node("Mul", {"x", "w"}, {"h"})
                   .node("Neg", {"h"}, {"y"})
                   .output("y");
  onnx::ModelProto& given = built.model;
  given.doc = "model", given.domain = "org.example", given.version = 7;
  given.metadata = {{"labels", "cat,dog"}, {"licence", "MIT"}};
  given.graph.doc = "graph";
  given.graph.metadata = {{"stage", "final"}, {"pkg.exporter.note", "stale"}};
  given.graph.inputs[0].doc = "input";
  given.graph.inputs[0].metadata = {{"unit", "m"}};
  given.graph.outputs[0].doc = "output";
  given.graph.initializers[0].doc = "weight";
  given.graph.initializers[0].metadata = {{"source", "run 3"}};
  given.graph.nodes[0].doc = "first";
  given.graph.nodes[1].doc = "last";

  const Graph graph = built.import();
  CHECK(graph.metadata().at("labels") == "cat,dog");
  CHECK(notes_of(graph["w"]).doc == "weight");
  const onnx::ModelProto model = onnx::read_model(to_onnx(from_json(to_json(graph))));
  CHECK(model.doc == "model");
  CHECK(model.domain == "org.example");
  CHECK(model.version == 7);
  CHECK(model.metadata == given.metadata);
  CHECK(model.graph.doc == "graph");
  CHECK(model.graph.metadata == Metadata{{"stage", "final"}});
  CHECK(model.graph.inputs[0].doc == "input");
  CHECK(model.graph.inputs[0].metadata == Metadata{{"unit", "m"}});
  CHECK(model.graph.outputs[0].doc == "output");
  CHECK(model.graph.initializers[0].doc == "weight");
  CHECK(model.graph.initializers[0].metadata == Metadata{{"source", "run 3"}});
  CHECK(model.graph.nodes.at(0).doc == "first");
  CHECK(model.graph.nodes.at(1).doc == "last");
}

}  // namespace pullback::testing
