#include <nlohmann/json.hpp>
#include <set>

#include "cli/workspace.hpp"

using namespace pullback;

TEST_CASE_METHOD(Workspace, "help and version succeed, on standard output") {
  CHECK_THAT(pullback("--version").out, mentions("pullback " + std::string(version())));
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
  for (const std::string call : {"convert line.json", "grad line.json --of y --wrt x -o",
                                 "train line.json --data x=x.npy -o"})
    CHECK_THAT(wrong_call(call + " m.txt"),
               mentions("m.txt must end in .json, .safetensors or .onnx"));
  CHECK_THAT(wrong_call("bench line.json --loss mse"), mentions("--train"));
}

TEST_CASE_METHOD(Workspace, "a name that the model lacks is a failure, not a wrong call") {
  CHECK_THAT(failure("summary line.json --dim n=3"), mentions("They have batch"));
  CHECK_THAT(failure("gradcheck line.json --wrt z"), mentions("\"z\""));
}

TEST_CASE_METHOD(Workspace, "no call overwrites what it reads with something else") {
  pullback("convert line.json m.safetensors");
  save_tensors({{"x", load_tensor(path("x.npy"))}}, path("d.safetensors"));
  std::filesystem::create_symlink("m.safetensors", path("link.safetensors"));
  const std::string train = "train line.json --loss mse --data target=y.npy --data d.safetensors ";
  for (const auto& [call, what] : std::vector<std::pair<std::string, std::string>>{
           {"run m.safetensors -i x=x.npy -o ./link.safetensors", "model"},
           {"run line.json -i x=x.npy -o x.npy", "data"},
           {"convert m.safetensors m.json --weights m.safetensors", "model"},
           {"bench line.json --trace line.json", "model"},
           {train + "-o d.safetensors", "data"},
           {train + "--checkpoint run -o run/checkpoint.safetensors", "checkpoint"}}) {
    CHECK_THAT(wrong_call(call), mentions("would overwrite the " + what));
  }
  pullback(train + "-o line.json");
  pullback("run m.safetensors -i x=x.npy -o Y.NPY");
  CHECK(load_tensor(path("Y.NPY")).shape() == Ints{4, 1});
}

TEST_CASE_METHOD(Workspace, "a model's weights file is overwritten only together with the model") {
  Graph graph = load_model(path("line.json"));
  graph.set_outputs({graph["y"] * graph.parameter("wide", Tensor(float32, {300}))});
  for (const std::string model : {"m.json", "m.onnx"}) {
    save_model(graph, path(model), {.weights = "w.safetensors"});
    CHECK(model_files(path(model)) == std::vector{path(model), canonical(path("w.safetensors"))});
    const std::string before = read("w.safetensors");
    for (const std::string& call :
         {"run " + model + " -i x=x.npy -o", "grad " + model + " --of y --wrt x -o",
          "train " + model + " --data x=x.npy --loss y -o", "bench " + model + " --trace",
          "convert " + model, "convert " + model + " o.json --optimize --weights"}) {
      CHECK_THAT(wrong_call(call + " w.safetensors"),
                 mentions("would overwrite the weights of " + model));
    }
    CHECK(read("w.safetensors") == before);
    pullback("convert " + model + " ./" + model + " --optimize --weights w.safetensors");
    CHECK(load_model(path(model))["wide"].value() == graph["wide"].value());
  }
  CHECK(model_files(path("line.json")) == std::vector{path("line.json")});
}

TEST_CASE_METHOD(Workspace,
                 "a model is saved over the one that was read, but not over a checkpoint") {
  pullback("train line.json --data x=x.npy --loss y --checkpoint run -o m.safetensors");
  pullback("convert m.safetensors m.safetensors");
  const std::string file = " run/checkpoint.safetensors";
  for (const std::string& call : {"convert" + file, "grad" + file + " --of y --wrt x -o",
                                  "train" + file + " --data x=x.npy --loss y -o"})
    CHECK_THAT(wrong_call(call + file), mentions("would overwrite the checkpoint"));
}

TEST_CASE_METHOD(Workspace, "a model that cannot be read is a failure that names its file") {
  write("cut.json", read("line.json").substr(0, 100));
  CHECK_THAT(failure("summary cut.json"), mentions("cut.json"));
  CHECK_THAT(failure("summary absent.json"), mentions("absent.json"));
}

TEST_CASE_METHOD(Workspace, "results that cannot be written are a failure") {
  CHECK_THAT(failure("summary line.json >&-"), mentions("standard output"));
}

TEST_CASE_METHOD(Workspace, "a full disk is reported, and leaves the old file whole") {
  save_tensor(Tensor(float32, {1000, 2}), path("many.npy"));
  save_model(load_model(PULLBACK_SOURCE_DIR "/examples/mlp.json"), path("mlp.safetensors"));
  for (const auto& [call, file] : {std::pair("bench line.json --runs 50 --trace", "old.json"),
                                   {"draw mlp.safetensors -o", "old.dot"},
                                   {"draw mlp.safetensors -o", "old.svg"},
                                   {"run line.json -i x=many.npy -o", "old.npy"},
                                   {"convert mlp.safetensors", "old.onnx"}}) {
    write(file, "old");
    write("full.sh",
          std::string("trap '' XFSZ; ulimit -f 1; '" PULLBACK_COMMAND "' ") + call + " " + file);
    const Outcome outcome = launch("sh", "full.sh");
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, mentions(std::string(file) + ": cannot write"));
    CHECK(read(file) == "old");
  }
}

TEST_CASE_METHOD(Workspace, "a limit holds in each subcommand, whose report says how to raise it") {
  for (const std::string call :
       {"summary", "run", "grad --of y --wrt x -o out.json", "gradcheck", "bench",
        "draw -o out.dot", "train --data x=x.npy -o out.json", "eval --data x=x.npy", "convert"}) {
    CHECK_THAT(
        failure(call + " --limit nodes=1 line.json" + (call == "convert" ? " out.json" : "")),
        mentions("the limit nodes = 1. Raise it with --limit nodes=N.\n"));
  }
  CHECK_THAT(failure("summary line.json --limit nodes=9 --limit rank=1"),
             mentions("--limit rank=N"));
  CHECK_THAT(failure("summary line.json --limit nodes=1 --limit rank=9"),
             mentions("--limit nodes=N"));
  CHECK_THAT(failure("bench line.json --dim batch=1000000 --limit memory=2M"),
             mentions("memory = 2097152.") && mentions("--limit memory=N"));
  pullback("run line.json -i x=x.npy --limit memory=1g --limit nesting=0");
  for (const std::string size : {"1.5G", "2GB", "2GiB"})
    pullback("summary line.json --limit memory=" + size);
  for (const std::string limit : {"nodes", "depth=3", "nodes=1K", "rank=-1", "memory=1.5",
                                  "memory=", "memory=9999999999999G", "nodes=9999999999"}) {
    CHECK_THAT(wrong_call("summary line.json --limit " + limit), mentions("limit"));
  }
}

TEST_CASE_METHOD(Workspace, "ops lists every op, and says why one has no gradient") {
  const auto list = nlohmann::json::parse(pullback("ops --json").out);
  const std::string table = pullback("ops").out;
  REQUIRE(list.size() == all_ops().size());
  for (const auto& op : list) {
    const std::string name = op.at("name");
    CHECK(op.at("differentiable") == op.at("reason").is_null());
    CHECK_THAT(table, mentions("\n" + name + " "));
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

TEST_CASE_METHOD(Workspace, "the op reference has every op but those that only the engine makes") {
  const std::set<std::string> internal = {
      "attend",          "blend_rows",      "centered_affine_channel",
      "channel_moments", "check_converged", "check_determined",
      "ctc_states",      "linear_map",      "max_pool_select",
      "pick_class",      "polar_sylvester", "suppress_boxes",
      "barrier",         "integer_conv",    "integer_matmul"};
  const std::string markdown = pullback("ops --markdown").out;
  for (const OpDef* op : all_ops()) {
    INFO(op->name
         << " needs a function of that name in include/pullback/ops, unless it is internal");
    const bool is_listed = markdown.find("\n### " + op->name + "\n") != std::string::npos;
    CHECK(is_listed ==
          (!internal.contains(op->name) && op->name.find("_backward") == std::string::npos));
  }
}

TEST_CASE_METHOD(Workspace, "the op reference shows each call as a public header declares it") {
  std::string headers = read(PULLBACK_SOURCE_DIR "/include/pullback/solvers.hpp");
  for (const auto& entry :
       std::filesystem::directory_iterator(PULLBACK_SOURCE_DIR "/include/pullback/ops"))
    headers += read(entry.path().string());
  const std::string markdown = pullback("ops --markdown").out;
  for (std::size_t at = 0; (at = markdown.find("\n### ", at)) != std::string::npos;) {
    at += 5;
    const std::string name = markdown.substr(at, markdown.find('\n', at) - at);
    const std::size_t start = markdown.find("```cpp\n", at) + 6;
    const std::string call = markdown.substr(start, markdown.find(';', start) + 1 - start);
    CHECK_THAT(call, mentions(" " + name + "("));
    CAPTURE(call);
    CHECK(headers.find(call) != std::string::npos);
  }
  CHECK_THAT(pullback("ops conv").out,
             mentions("Var conv(Var x, Var w, const ConvOptions& options = {});"));
}

TEST_CASE_METHOD(Workspace, "the op reference is current") {
  INFO("To update it: pullback ops --markdown > docs/ops.md");
  const std::string current = pullback("ops --markdown").out;
  CHECK(bool(current == read(PULLBACK_SOURCE_DIR "/docs/ops.md")));
}
