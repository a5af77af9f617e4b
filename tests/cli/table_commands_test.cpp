// Training, evaluating and predicting from CSV and npz.
#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"

namespace pullback {
namespace {

struct Herbarium : Workspace {
  Herbarium() {
    Graph graph;
    const Var x = graph.input("x", float32, {"batch", 2});
    graph.set_outputs({linear(x, graph.parameter("w", Tensor(float32, {3, 2}))).named("y")});
    save_model(graph, path("model.json"));
    write("plants.csv", "Kind;a;b\noak;1,5;0\nfern;-1;1\nmoss;-1;-1\n");
    pullback(
        "train model.json --data x=plants.csv --data target=plants.csv:kind --epochs 50 --lr 0.1 "
        "-o trained.onnx");
  }
};

}  // namespace

TEST_CASE_METHOD(Herbarium, "a model trained on a table predicts and is evaluated by its labels") {
  write("new.CSV", "b,kind,a\n0,oak,2\n-2,moss,-2\n");
  pullback("run trained.onnx -i x=new.CSV -o out.csv");
  CHECK_THAT(read("out.csv"), Catch::Matchers::StartsWith("class,y[fern],y[moss],y[oak]\noak,") &&
                                  mentions("\nmoss,"));
  const std::string data = " --data x=new.CSV --data target=new.CSV:kind";
  const auto figures =
      nlohmann::json::parse(pullback("eval trained.onnx --json --curves" + data).out);
  CHECK(figures["accuracy"] == 1);
  CHECK(figures["classes"][2]["label"] == "oak");
  CHECK(figures["classes"][2]["roc"][1]["true_positive_rate"] == 1);
  CHECK(figures["calibration"][0]["frequency"] == 1);
  CHECK_THAT(pullback("eval trained.onnx --curves" + data).out,
             mentions("calibration error") && mentions("\nmoss "));
  CHECK_THAT(failure("eval model.json" + data),
             mentions("the data has 2 labels, but model.json has 3 classes"));
  CHECK_THAT(failure("train model.json --loss mse -o t.json" + data),
             mentions("holds labels such as \"moss\""));
}

TEST_CASE_METHOD(Herbarium, "no output overwrites a table, and a table needs an input's name") {
  CHECK_THAT(wrong_call("run trained.onnx -i x=plants.csv:a,b -o plants.csv"),
             mentions("would overwrite the data"));
  CHECK_THAT(wrong_call("run trained.onnx -i plants.csv"),
             mentions("NAME=plants.csv[:COLUMN,...]"));
  write("unsure.csv", "a;b\n1.500;0\n");
  CHECK_THAT(failure("run trained.onnx -i x=unsure.csv"), mentions("decimals or thousands"));
  CHECK(pullback("run trained.onnx -i x=unsure.csv --decimal point").out ==
        pullback("run trained.onnx -i x=" + write("sure.csv", "1.5,0").filename().string()).out);
}

TEST_CASE_METHOD(Workspace, "npz serves wherever safetensors does") {
  save_tensors({{"x", load_tensor(path("x.npy"))}, {"target", load_tensor(path("y.npy"))}},
               path("data.npz"));
  CHECK(pullback("eval line.json --loss mse --data data.npz").out ==
        pullback("eval line.json --loss mse --data x=x.npy --data target=y.npy").out);
  pullback("run line.json -i data.npz -o out.npz");
  CHECK(load_tensors(path("out.npz")).at("y") == Tensor::from<float>({4, 1}, {0.5, 1.5, 2.5, 3.5}));
}

}  // namespace pullback
