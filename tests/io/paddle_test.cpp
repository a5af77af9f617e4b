// Programs that Paddle has saved, with its own results. scripts/paddle_models.py writes them.
#include <nlohmann/json.hpp>

#include "io/scratch.hpp"
#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace paddle_programs {

using namespace pullback;
using namespace pullback::testing;
using Json = nlohmann::json;
namespace fs = std::filesystem;

const fs::path fixtures = PULLBACK_SOURCE_DIR "/tests/fixtures/paddle";

void check_results(Graph graph, const NamedTensors& arrays, bool with_gradients) {
  Feeds feeds;
  for (const Var input : graph.inputs()) feeds.push_back({input, arrays.at(input.name())});
  Vars results = graph.outputs(), ys, cotangents, xs;
  std::vector<std::string> keys;
  for (const Var output : results) {
    const std::string number = std::to_string(keys.size());
    keys.push_back("output/" + number);
    if (!arrays.contains("cotangent/" + number)) continue;
    ys.push_back(output);
    cotangents.push_back(graph.constant(arrays.at("cotangent/" + number)));
  }
  for (const auto& [key, expected] : arrays) {
    if (!with_gradients || !key.starts_with("grad/")) continue;
    keys.push_back(key);
    xs.push_back(graph[key.substr(5)]);
  }
  for (const Var gradient : vjp(ys, xs, cotangents)) results.push_back(gradient);
  const std::vector<Tensor> values = Interpreter(graph).run(results, feeds);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    INFO(keys[i]);
    CHECK_THAT(difference(values[i], arrays.at(keys[i]), 1e-4), Catch::Matchers::Equals(""));
  }
}

TEST_CASE("Paddle's programs give its outputs and gradients, also once they are converted") {
  int count = 0;
  for (const fs::path& path : fs::directory_iterator(fixtures)) {
    if (path.extension() != ".json") continue;
    INFO(path.filename());
    const Graph graph = load_model(path);
    const NamedTensors arrays = load_tensors(fs::path(path).replace_extension(".npz"));
    CHECK(graph.inputs().at(0).dim(0) == "x_0");
    check_results(from_json(to_json(graph)), arrays, true);
    check_results(from_onnx(to_onnx(graph)), arrays, false);
    ++count;
  }
  CHECK(count == 11);
}

TEST_CASE("a Paddle model trains its weights, and updates its statistics") {
  for (const char* name : {"maxout_nchw", "maxout_nhwc"}) {
    const Graph graph = load_model((fixtures / name).concat(".json"));
    const Var mean = graph["batch_norm2d_0.w_1"];
    REQUIRE(mean.kind() == VarKind::state);
    const std::vector before = mean.value().to_vector<double>();
    const Dataset data{{"x", load_tensors((fixtures / name).concat(".npz")).at("x")},
                       {"target", tensor({3}, {2, 0, 1}, int64)}};
    const double first = evaluate(graph, Loss::cross_entropy(), data).loss;
    Trainer(graph, Loss::cross_entropy(), {adam({0.03})}).fit(data, {.epochs = 100});
    CHECK(evaluate(graph, Loss::cross_entropy(), data).loss < first / 2);
    CHECK(mean.value().to_vector<double>() != before);
  }
}

struct EditedProgram : Scratch {
  EditedProgram() { fs::copy(fixtures / "signal.pdiparams", *this / "model.pdiparams"); }
  Json& ops() { return program["program"]["regions"][0]["blocks"][0]["ops"]; }
  Json& op(const std::string& type) {
    return *std::ranges::find_if(ops(), [&](const Json& each) { return each["#"] == type; });
  }
  Graph load() const { return load_model(write("model.json", program.dump())); }

  Json program = Json::parse(std::ifstream(fixtures / "signal.json"));
};

TEST_CASE_METHOD(EditedProgram, "one error lists all of Paddle's ops that are not supported") {
  op("1.conv2d")["#"] = "1.deformable_conv";
  op("1.squeeze")["#"] = "1.yolo_box";
  op("1.squeeze")["#"] = "1.yolo_box";
  CHECK_THROWS_WITH(load(),
                    mentions("unsupported Paddle ops: deformable_conv and yolo_box (2 times)."));
}

TEST_CASE_METHOD(EditedProgram,
                 "what a Paddle program may mean otherwise than we read it is refused") {
  SECTION("an unknown attribute") {
    op("1.conv2d")["A"].push_back({{"N", "flip"}, {"AT", {{"D", true}}}});
    CHECK_THROWS_WITH(load(), mentions("the attribute flip is not supported"));
  }
  SECTION("another shape of a result") {
    op("1.conv2d")["O"][0]["TT"]["D"][1][1] = 7;
    CHECK_THROWS_WITH(load(), mentions("but the program declares the shape"));
  }
  SECTION("a later version") {
    program["base_code"]["version"] = 99;
    CHECK_THROWS_WITH(load(), mentions("has version 99"));
  }
}

TEST_CASE_METHOD(EditedProgram, "Paddle's parameters must be there, whole, and of the same save") {
  load();
  CHECK(model_files(*this / "model.json").back().filename() == "model.pdiparams");
  const std::string bytes = read("model.pdiparams");
  for (std::size_t size = 1; size < bytes.size(); size += 3) {
    write("model.pdiparams", bytes.substr(0, size));
    CHECK_THROWS_WITH(load(), mentions("model.pdiparams: ") && mentions("cut short"));
  }
  write("model.pdiparams", bytes + bytes);
  CHECK_THROWS_WITH(load(), mentions("more than the program's 4 parameters"));
  fs::copy(fixtures / "recurrent.pdiparams", *this / "model.pdiparams",
           fs::copy_options::overwrite_existing);
  CHECK_THROWS_WITH(load(), mentions("of the same save"));
  fs::remove(*this / "model.pdiparams");
  CHECK_THROWS_WITH(load(), mentions("model.pdiparams"));
}

}  // namespace paddle_programs
