#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"

using namespace pullback;

TEST_CASE_METHOD(Workspace, "help and version succeed, on standard output") {
  CHECK_THAT(pullback("--version").out, mentions("pullback 0."));
  CHECK_THAT(pullback("--help").out, mentions("gradcheck"));
  CHECK_THAT(pullback("train --help").out, mentions("--freeze"));
}

TEST_CASE_METHOD(Workspace, "a wrong call ends with status 2 and points to the help") {
  CHECK_THAT(wrong_call(""), mentions("pullback --help"));
  CHECK_THAT(wrong_call("sumary line.json"), mentions("\"sumary\" is not a command"));
  CHECK_THAT(wrong_call("run"), mentions("pullback run --help"));
  CHECK_THAT(wrong_call("run line.json --fast"), mentions("--fast"));
  CHECK_THAT(wrong_call("run line.json --threads -1"), mentions("at least 0"));
  CHECK_THAT(wrong_call("run line.json -i x.npy"), mentions("NAME=x.npy"));
  CHECK_THAT(wrong_call("run line.json -i x=x.npy -o y.txt"), mentions(".safetensors"));
  CHECK_THAT(wrong_call("summary line.json --dim batch"), mentions("NAME=SIZE"));
  CHECK_THAT(wrong_call("summary line.json --dim n=3"), mentions("They have batch"));
  CHECK_THAT(wrong_call("bench line.json --loss mse"), mentions("--train"));
}

TEST_CASE_METHOD(Workspace, "a model that cannot be read is a failure that names its file") {
  write("cut.json", read("line.json").substr(0, 100));
  CHECK_THAT(failure("summary cut.json"), mentions("cut.json"));
  CHECK_THAT(failure("summary absent.json"), mentions("absent.json"));
}

TEST_CASE_METHOD(Workspace, "results that cannot be written are a failure") {
  CHECK_THAT(failure("summary line.json >&-"), mentions("standard output"));
}

TEST_CASE_METHOD(Workspace, "names from a model cannot control the terminal") {
  Graph graph;
  const Var x = graph.input("größe\x1b[2J\n\u009b\u2028", float32, {2});
  graph.set_outputs({square(x).named("y\x1b]0;title\a")});
  save_model(graph, path("names.json"));
  save_tensors({{x.name(), Tensor(float32, {2})}}, path("x.safetensors"));

  CHECK_THAT(pullback("summary names.json").out, mentions(R"(größe\u001b[2J\u000a\u009b\u2028)"));
  for (const std::string& text :
       {pullback("run names.json -i x.safetensors").out, pullback("gradcheck names.json").out,
        pullback("run line.json -i x.safetensors -i x=x.npy").err, failure("run names.json")}) {
    CHECK_THAT(text, mentions(R"(\u001b)") && !mentions("\x1b"));
  }
}

TEST_CASE_METHOD(Workspace, "ops lists every op, and says why one has no gradient") {
  const auto list = nlohmann::json::parse(pullback("ops --json").out);
  const std::string table = pullback("ops").out;
  const std::string markdown = pullback("ops --markdown").out;
  REQUIRE(list.size() == all_ops().size());
  for (const auto& op : list) {
    const std::string name = op.at("name");
    CHECK(op.at("differentiable") == op.at("reason").is_null());
    CHECK_THAT(table, mentions("\n" + name + " "));
    CHECK_THAT(markdown, mentions("\n### " + name + "\n"));
  }
}

TEST_CASE_METHOD(Workspace, "ops describes one op with its attributes") {
  const auto op = nlohmann::json::parse(pullback("ops affine_channel --json").out).at(0);
  CHECK(op.at("inputs").at(1).at("name") == "scale");
  CHECK(op.at("attrs").at(0).at("default") == "NCHW");
  CHECK_THAT(pullback("ops affine_channel").out, mentions("affine_channel(x, scale, bias)"));
  CHECK_THAT(pullback("ops argmax").out, mentions("No gradient"));
  CHECK_THAT(failure("ops maxuot"), mentions("maxout"));
}

TEST_CASE_METHOD(Workspace, "the op reference is current") {
  INFO("To update it: pullback ops --markdown > docs/ops.md");
  const std::string current = pullback("ops --markdown").out;
  CHECK(bool(current == read(PULLBACK_SOURCE_DIR "/docs/ops.md")));
}
