#include <sys/stat.h>

#include "io/samples.hpp"
#include "io/scratch.hpp"

using namespace pullback;
namespace fs = std::filesystem;

namespace {

const std::pair<std::string, SaveOptions> spellings[] = {
    {"m.json", {}}, {"m.JSON", {.weights = "w 1.safetensors"}}, {"m.safetensors", {}}};

}  // namespace

TEST_CASE("each spelling keeps the graph and the values of its bodies") {
  register_probe_ops();
  Graph body;
  body.set_outputs(
      {body.constant("c", Tensor::scalar(2.0)), body.constant("d", Tensor::scalar(3))});
  const Subgraph shared = std::make_shared<const Graph>(std::move(body));
  Graph graph({.seed = 5});
  for (const auto& [name, tensor] : random_tensors({2, 3})) graph.constant(name, tensor);
  // Names that the body's tensors and the metadata would otherwise take.
  graph.constant("y/body/c", Tensor::scalar(4.0));
  graph.constant("__metadata__", Tensor::scalar(5.0));
  const Var c = graph.parameter("c", Tensor::scalar(6.0));
  const Var y = apply_op("test.probe", {c}, {{"body", shared}}).named("y");
  graph.set_outputs({apply_op("test.probe", {y}, {{"body", shared}})});

  const Scratch scratch;
  for (const auto& [name, options] : spellings) {
    save_model(graph, scratch / name, options);
    const std::string bytes = scratch.read(name);
    const Graph loaded = load_model(scratch / name);
    CHECK(to_json(loaded) == to_json(graph));
    save_model(loaded, scratch / name, options);
    CHECK(scratch.read(name) == bytes);
  }
  CHECK(scratch.read("m.JSON").find("\"data\"") == std::string::npos);
  CHECK(load_tensors(scratch / "w 1.safetensors").at("c").item() == 6);
  CHECK(load_tensors(scratch / "m.safetensors").at("y/body/c").item() == 4);
}

TEST_CASE("a loaded model does not depend on its file") {
  const Scratch scratch;
  const Graph graph = graph_of_size(1 << 19);
  save_model(graph, scratch / "m.safetensors");
  const Graph loaded = load_model(scratch / "m.safetensors");
  fs::resize_file(scratch / "m.safetensors", 0);
  CHECK(loaded["w"].value() == graph["w"].value());
}

TEST_CASE("weights come by name, before an initialiser, and must match") {
  const Scratch scratch;
  save_tensors({{"fc.weight", Tensor::scalar(2.0F)}}, scratch / "w.safetensors");
  const auto load = [&](const std::string& entry, const std::string& file = "w.safetensors") {
    const std::string members = R"("weights": ")" + file + R"(", "parameters": [{)" + entry + "}]";
    return load_model(scratch.write("m.json", graph_text(members))).parameters()[0].value().item();
  };
  const std::string type = R"("dtype": "float32", "shape": [], )";
  const std::string init = R"("init": {"kind": "constant", "value": 7}, )";
  CHECK(load(type + init + R"("name": "fc.weight")") == 2);
  CHECK(load(type + init + R"("name": "head", "tensor": false)") == 7);
  CHECK(load(type + R"("name": "w", "tensor": "fc.weight")") == 2);
  CHECK_THROWS_WITH(load(type + init + R"("name": "w", "tensor": "fc.wieght")"),
                    mentions(R"(no tensor "fc.wieght". Did you mean "fc.weight"?)"));
  CHECK_THROWS_WITH(load(R"("dtype": "float32", "shape": [1], "name": "fc.weight")"),
                    mentions(R"(it is float32[1], but the weights have "fc.weight" as float32[])"));
  CHECK_THROWS_WITH(load("", "gone.safetensors"), mentions("gone.safetensors: cannot open"));
  CHECK_THROWS_WITH(load("", "../w.safetensors"), mentions("lie inside it"));
  CHECK_THROWS_WITH(load("", (scratch / "w.safetensors").string()), mentions("lie inside it"));
  CHECK_THROWS_WITH(load_model(scratch / "w.safetensors"), mentions("tensors but no graph"));
  CHECK_THROWS_WITH(from_json(scratch.read("m.json")), mentions("only a .json file"));
}

TEST_CASE("a model that is cut anywhere is refused") {
  const Scratch scratch;
  const auto load = [](const fs::path& path) { return load_model(path); };
  std::string text = to_json(graph_of_size(2));
  text.pop_back();
  scratch.check_every_cut("cut.json", text, load);
  save_model(graph_of_size(2), scratch / "m.safetensors");
  scratch.check_every_cut("cut.safetensors", scratch.read("m.safetensors"), load);
}

TEST_CASE("a save goes through a link and keeps the file's permissions") {
  const Scratch scratch;
  const fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(scratch.write("real.json", "old"), private_file);
  fs::create_symlink("real.json", scratch / "link.json");
  save_model(graph_of_size(1), scratch / "link.json");
  CHECK(scratch.read("real.json") == to_json(graph_of_size(1)));
  CHECK(fs::status(scratch / "real.json").permissions() == private_file);
}

TEST_CASE("a path that cannot hold a model is refused with the cause") {
  const Scratch scratch;
  fs::create_directory(scratch / "folder.json");
  REQUIRE(mkfifo((scratch / "pipe.json").c_str(), 0600) == 0);
  const std::array<std::string, 3> cases[] = {
      {"m.txt", "must end in .json, .safetensors or .onnx", "must end in"},
      {"gone/m.json", "gone does not exist", "No such file"},
      {"folder.json", "not a regular file", "Is a directory"},
      {"pipe.json", "not a regular file", "not a regular file"}};
  for (const auto& [name, on_save, on_load] : cases) {
    CHECK_THROWS_WITH(check_model_path(scratch / name), mentions(on_save));
    CHECK_THROWS_WITH(save_model(Graph(), scratch / name), mentions(on_save));
    CHECK_THROWS_WITH(load_model(scratch / name), mentions(on_load));
  }
  CHECK_THROWS_WITH(save_model(Graph(), scratch / "m.json", {.weights = "m.json"}),
                    mentions("must end in .safetensors"));
  CHECK_THROWS_WITH(save_model(Graph(), scratch / "m.safetensors", {.weights = "w.safetensors"}),
                    mentions("only a .json or .onnx model"));
  check_model_path(scratch / "m.json");
  CHECK(scratch.file_count() == 2);
}

TEST_CASE("weights are never read through a link that leads elsewhere, nor from a pipe") {
  const Scratch scratch;
  fs::create_directory(scratch / "model");
  const std::string name = GENERATE("model/m.json", "model/m.onnx");
  const Graph graph = graph_of_size(1000);
  save_model(graph, scratch / name, {.weights = "w.safetensors"});
  const fs::path weights = scratch / "model/w.safetensors";

  fs::rename(weights, scratch / "model/inside");
  fs::create_symlink("inside", weights);
  CHECK(load_model(scratch / name)["w"].value() == graph["w"].value());

  fs::rename(scratch / "model/inside", scratch / "outside");
  fs::remove(weights);
  fs::create_symlink("../outside", weights);
  CHECK_THROWS_WITH(load_model(scratch / name), mentions("lie inside it"));
  CHECK_THROWS_WITH(save_model(graph, scratch / name, {.weights = "w.safetensors"}),
                    mentions("lie inside it"));

  fs::remove(weights);
  REQUIRE(mkfifo(weights.c_str(), 0600) == 0);
  CHECK_THROWS_WITH(load_model(scratch / name), mentions("w.safetensors: this is a pipe"));
}

TEST_CASE("a download cache may link a model and its weights into one other directory") {
  const Scratch scratch;
  fs::create_directory(scratch / "snapshot");
  const std::string name = GENERATE("m.json", "m.onnx");
  save_model(graph_of_size(1000), scratch / name, {.weights = "w.safetensors"});
  fs::rename(scratch / "w.safetensors", scratch / "blob");
  fs::create_symlink("../" + name, scratch / "snapshot" / name);
  fs::create_symlink("../blob", scratch / "snapshot/w.safetensors");
  CHECK(load_model(scratch / "snapshot" / name)["w"].value() == graph_of_size(1000)["w"].value());
}

TEST_CASE("names beyond ASCII, and with spaces, survive each spelling") {
  const Scratch scratch;
  Graph graph;
  const Var x = graph.input("eingabe 入力", float32, {"größe"});
  const Var w = graph.parameter("poids/é 🙂", Tensor::full(float32, {1000, 1}, 2));
  graph.set_outputs({apply_op("add", {x, w}).named("выход")});
  for (const std::string name : {"mödel 1.json", "mödel 1.onnx"}) {
    save_model(graph, scratch / name, {.weights = "gewichte ä.safetensors"});
    CHECK(to_json(load_model(scratch / name)) == to_json(graph));
  }
}
