// Which stored tensors are weights.
#include "graph/notes.hpp"
#include "io/onnx/import/importer.hpp"
#include "onnx/model_builder.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback::testing {
namespace {

Names parameter_names(const Graph& graph) {
  Names names;
  for (const Var parameter : graph.parameters()) names.push_back(parameter.name());
  return names;
}

// The sum of an input and of all the initialisers.
Onnx sum_of(const std::vector<onnx::NamedTensor>& initializers) {
  Onnx model = Onnx().input("x", {2});
  Names terms = {"x"};
  for (const auto& each : initializers) model.stored(terms.emplace_back(each.name), each.value);
  return model.node("Sum", terms, {"y"}).output("y");
}

}  // namespace

TEST_CASE("of a dynamo export, only parameters and what was folded from them are trained") {
  const Tensor one = wave({1}), two = wave({2});
  Onnx model = sum_of({{"gain", one},
                       {"table", two},
                       {"scalar_tensor", one},
                       {"val_1", two},
                       {"val_2", two},
                       {"conv.weight_bias", one}});
  model.model.graph.metadata["pkg.torch.export.ExportedProgram.graph_signature"] =
      "# inputs\np_gain: PARAMETER target='gain'\np_fc_weight: PARAMETER target='fc.weight'\n"
      "b_table: BUFFER target='table' persistent=True\nx: USER_INPUT\n";
  const std::string sources = "pkg.onnxscript.optimizer.folded_from";
  model.model.graph.value_info = {
      {.name = "val_1", .metadata = {{sources, "['val_0', 'fc.weight']"}}},
      {.name = "val_2", .metadata = {{sources, "['table']"}}}};
  CHECK(parameter_names(onnx::import_model(model.model, {})) ==
        Names{"gain", "val_1", "conv.weight_bias"});
}

TEST_CASE("without an exporter's notes, scalars and masks with generated names are constants") {
  const Onnx model = sum_of({{"gain", wave({})},
                             {"val_1", wave({})},
                             {"val_2", wave({2})},
                             {"val_3", tensor({2}, {0, -3.4e38})},
                             {"/block/Constant_output_0", wave({2})}});
  CHECK(parameter_names(model.import()) == Names{"gain", "val_2"});
}

TEST_CASE("a mask is no weight under any name, and a weight that has diverged stays one") {
  const double inf = std::numeric_limits<double>::infinity();
  const Onnx branch =
      Onnx().stored("inner", tensor({2}, {0, -inf})).node("Add", {"x", "inner"}, {"z"}).output("z");
  Graph graph = sum_of({{"causal", tensor({2}, {0, -inf})},
                        {"far", tensor({2}, {0, inf})},
                        {"lowest", tensor({2}, {0, -3.4e38})},
                        {"diverged", tensor({2}, {std::nan(""), inf})}})
                    .input("c", {}, boolean)
                    .node("If", {"c"}, {"w"},
                          {{"then_branch", branch.body()}, {"else_branch", branch.body()}})
                    .output("w")
                    .import();
  CHECK(parameter_names(graph) == Names{"diverged"});
  graph.set_value(graph["diverged"], tensor({2}, {1, inf}));
  CHECK(parameter_names(from_onnx(to_onnx(graph))) == Names{"diverged"});
}

TEST_CASE("weights that the TorchScript exporter merged for being equal train apart") {
  Onnx model = Onnx()
                   .stored("a.bias", tensor({1}, {1}))
                   .node("Identity", {"a.bias"}, {"b.bias"})
                   .node("Add", {"a.bias", "b.bias"}, {"y"})
                   .output("y");
  model.model.graph.nodes[0].name = "Identity_7";
  CHECK(parameter_names(model.import()) == Names{"a.bias"});
  model.model.producer = "pytorch";
  Graph graph = model.import();
  graph.set_value(graph["a.bias"], tensor({1}, {5}));
  CHECK(numbers(graph["y"]) == Numbers{6});
}

TEST_CASE("weights in Constant nodes are parameters, and literals are not") {
  Onnx model = Onnx(12).input("x", {"n", 2, 1, 1});
  const auto constant = [&](const std::string& name, const Tensor& value) {
    model.node("Constant", {}, {name}, {{"value", value}});
  };
  constant("filters", wave({2, 2, 1, 1}));
  constant("offset", tensor({2}, {0, 0}));
  for (const char* name : {"gamma", "beta", "mean", "variance"})
    constant(name, tensor({2}, {1, 1}));
  constant("affine_0.w_0", tensor({1}, {1}));
  constant("Constant_1", tensor({1}, {6}));
  constant("Constant_2", tensor({4}, {1, 1, 2, 2}));
  constant("Constant_3", tensor({2}, {0.4, 0.7}));
  constant("shape", int64s({1, 2, 1, 1}));
  Graph graph = model.node("Conv", {"x", "filters"}, {"a"})
                    .node("Reshape", {"offset", "shape"}, {"bias"})
                    .node("Add", {"a", "bias"}, {"b"})
                    .node("BatchNormalization", {"b", "gamma", "beta", "mean", "variance"}, {"c"})
                    .node("Mul", {"c", "affine_0.w_0"}, {"d"})
                    .node("Div", {"d", "Constant_1"}, {"e"})
                    .node("Reshape", {"Constant_3", "shape"}, {"center"})
                    .node("Sub", {"e", "center"}, {"f"})
                    .node("Resize", {"f", "", "Constant_2"}, {"y"})
                    .output("y")
                    .import();
  CHECK(parameter_names(graph) == Names{"filters", "offset", "gamma", "beta", "affine_0.w_0"});
  CHECK(graph.variables(VarKind::state) == std::vector{graph["mean"], graph["variance"]});
  CHECK(graph["y"].shape() == Shape{"n", 2, 2, 2});
  graph.unfreeze(graph["Constant_1"]);
  graph.unfreeze(graph["Constant_3"]);
  CHECK(graph.parameters().size() == 7);
}

TEST_CASE("a weight that is another's transpose is tied to it, whatever wrote the file") {
  const Graph graph = Onnx()
                          .input("ids", {"n"}, int64)
                          .stored("table", tensor({3, 2}, {1, 2, 3, 4, 5, 6}))
                          .stored("head", tensor({2, 3}, {1, 3, 5, 2, 4, 6}))
                          .node("Gather", {"table", "ids"}, {"h"})
                          .node("MatMul", {"h", "head"}, {"y"})
                          .output("y")
                          .import();
  CHECK(parameter_names(graph) == Names{"table"});
  CHECK(numbers(graph["y"], {{graph["ids"], int64s({0})}}) == Numbers{5, 11, 17});
}

TEST_CASE("a bias that TorchScript looked up by relative position is not to be trained") {
  const auto cause = [](const Tensor& bias) {
    const Graph graph = Onnx()
                            .input("x", {1, 1, 4, 4})
                            .stored("onnx::Add_7", bias.reshape({1, 1, 4, 4}))
                            .node("Add", {"x", "onnx::Add_7"}, {"y"})
                            .output("y")
                            .import();
    return notes_of(graph["onnx::Add_7"]).untrainable;
  };
  CHECK_THAT(cause(tensor({16}, {4, 5, 6, 7, 3, 4, 5, 6, 2, 3, 4, 5, 1, 2, 3, 4})),
             mentions("do_constant_folding=False"));
  CHECK(cause(wave({16})).empty());
}

TEST_CASE("frozen statistics come back from ONNX as state that is frozen") {
  Graph graph;
  const Var one = graph.parameter("one", Tensor::full(float32, {2}, 1));
  const Var mean = graph.state("mean", Tensor(float32, {2}));
  const Var variance = graph.state("variance", Tensor::full(float32, {2}, 4));
  graph.set_outputs({batch_norm(graph.input("x", float32, {"n", 2}), one, one, mean, variance)});
  for (const Var stored : {one, mean, variance}) graph.freeze(stored);
  Graph imported = from_onnx(to_onnx(graph));
  for (const char* name : {"one", "mean", "variance"}) {
    CHECK(imported[name].kind() == VarKind::constant);
    imported.unfreeze(imported[name]);
  }
  CHECK(imported.parameters() == std::vector{imported["one"]});
  CHECK(imported.variables(VarKind::state).size() == 2);
}

}  // namespace pullback::testing
