// What train checks before it starts, and what it keeps when something around it fails.
#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"
#include "graph/frozen.hpp"
#include "graph/notes.hpp"

using namespace pullback;

namespace {

class LineRun : public Workspace {
 public:
  const std::string rows = " --data x=x.npy --data target=y.npy --loss mse ";
  const std::string train = "train line.json" + rows;

  /// Runs shell text in which $0 is the command.
  Outcome shell(const std::string& text) const {
    return launch("sh", "-c '" + text + "' '" PULLBACK_COMMAND "'");
  }

  void edit_line(const std::function<void(Graph&)>& change) const {
    Graph graph = load_model(path("line.json"));
    change(graph);
    save_model(graph, path("line.json"));
  }
};

}  // namespace

TEST_CASE_METHOD(LineRun, "an export that cannot work is refused before the first step") {
  edit_line([](Graph& graph) { graph.set_outputs({graph["y"], qr(graph["w"]).r}); });
  pullback("summary line.json");
  const std::ptrdiff_t files = file_count();
  CHECK_THAT(failure(train + "-o out.onnx"),
             mentions("out.onnx: ") && mentions("qr") && !mentions("epoch"));
  CHECK_THAT(failure(train + "-o out.json --weights absent/w.safetensors"),
             mentions("absent") && !mentions("epoch") && !mentions("trial"));
  CHECK(file_count() == files);
}

TEST_CASE_METHOD(LineRun, "train saves its weights apart if asked") {
  pullback(train + "-o whole.json");
  pullback(train + "-o out.json --weights w.safetensors");
  CHECK(load_tensors(path("w.safetensors")).at("w") == load_model(path("whole.json"))["w"].value());
}

TEST_CASE_METHOD(LineRun, "a model that is a link is replaced, and what it points to stays whole") {
  std::filesystem::create_directory(path("blobs"));
  std::filesystem::create_directory(path("snapshot"));
  const std::string blob = read("line.json");
  write("blobs/1.json", blob);
  for (const std::string source : {"snapshot/model.json", "blobs/1.json"}) {
    std::filesystem::remove(path("snapshot/model.json"));
    std::filesystem::create_symlink("../blobs/1.json", path("snapshot/model.json"));
    pullback("train " + source + rows + "-o snapshot/model.json --weights '" +
             path("snapshot/w.safetensors").string() + "'");
    CHECK_FALSE(is_symlink(path("snapshot/model.json")));
    CHECK(load_model(path("snapshot/model.json"))["b"].value().item() == Approx(0.499));
    CHECK(read("blobs/1.json") == blob);
  }
}

TEST_CASE_METHOD(LineRun, "a standard stream that takes no text stops no run") {
  const std::string call = train + "--batch 1 --epochs 20 ";
  pullback(call + "-o expected.json");
  // A pipe whose reader has gone, and one that is full and is never read.
  const std::string broken = "mkfifo p; exec 3<>p 4>p 3<&-; ";
  const std::string full = "mkfifo q; exec 3<>q; dd if=/dev/zero of=q oflag=nonblock bs=4096; ";
  for (const auto& [before, after] : std::vector<std::pair<std::string, std::string>>{
           {"", "2>/dev/full >&2"}, {"", "2>&- >&-"}, {broken, "2>&4 >&4"}, {full, "2>q"}}) {
    INFO(before << after);
    std::filesystem::remove(path("out.json"));
    CHECK(shell(before + "\"$0\" " + call + "-o out.json " + after).status == 0);
    CHECK(read("out.json") == read("expected.json"));
  }
}

TEST_CASE_METHOD(LineRun, "curves that cannot be written stop no run") {
  const Outcome outcome =
      shell("ulimit -f 16; \"$0\" " + train +
            "--batch 1 --steps 400 --tensorboard logs -o out.json" + " 2>&1 | tail -n 3");
  CHECK_THAT(outcome.out, mentions("The curves are incomplete"));
  pullback(train + "--batch 1 --steps 400 -o expected.json");
  CHECK(read("out.json") == read("expected.json"));
}

TEST_CASE_METHOD(LineRun, "the steps before a failure are kept in a checkpoint") {
  save_tensor(Tensor::from<float>({4}, {1, 3, NAN, 0}), path("y.npy"));
  CHECK_THAT(failure(train + "--batch 1 --no-shuffle -o out.json"),
             mentions("step 3") && mentions("--checkpoint out.json.checkpoint --resume"));
  const Graph kept = load_model(checkpoint_file(path("out.json.checkpoint")));
  pullback(train + "--batch 1 --no-shuffle --steps 2 -o out.json");
  CHECK(kept["w"].value() == load_model(path("out.json"))["w"].value());
}

TEST_CASE_METHOD(LineRun,
                 "one of several launched processes trains only if told what they are for") {
  for (const std::string variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    const std::string call = variable + "=2 \"$0\" " + train + "-o " + variable + ".json";
    const Outcome refused = shell(call);
    CHECK(refused.status == 2);
    CHECK_THAT(refused.err, mentions("Add --distributed"));
    CHECK_FALSE(exists(path(variable + ".json")));
    CHECK(shell(call + " --independent").status == 0);
  }
  CHECK(shell("OMPI_COMM_WORLD_SIZE=1 \"$0\" " + train + "-o out.json").status == 0);
}

TEST_CASE_METHOD(LineRun, "each optimiser has its own default rate, and a resumed run keeps its") {
  for (const auto& [name, rate] : std::vector<std::pair<std::string, std::string>>{
           {"adadelta", "1"}, {"rmsprop", "0.01"}, {"adagrad", "0.01"}, {"nadam", "0.002"}}) {
    pullback(train + "-o default.json --optimizer " + name);
    pullback(train + "-o given.json --optimizer " + name + " --lr " + rate);
    CHECK(read("default.json") == read("given.json"));
  }
  const std::string call = train + "--optimizer rmsprop ";
  pullback(call + "--lr 0.001 --steps 2 --checkpoint run -o out.json");
  pullback(call + "--steps 4 --checkpoint run --resume -o out.json");
  pullback(call + "--lr 0.001 --steps 4 -o given.json");
  CHECK(read("out.json") == read("given.json"));
}

TEST_CASE_METHOD(LineRun, "--unfreeze trains matching constants for this run") {
  edit_line([](Graph& graph) { graph.freeze(graph["b"]); });
  pullback(train + "-o out.json --optimizer sgd --lr 0.25 --unfreeze 'b*' --unfreeze b");
  const Graph trained = load_model(path("out.json"));
  CHECK(trained["b"].value().item() == -0.25);
  CHECK(trained["b"].kind() == VarKind::constant);
  CHECK_THAT(failure(train + "-o out.json --unfreeze c"), mentions("\"c\" matches no"));

  edit_line([](Graph& graph) { make_constant(graph["b"]); });
  pullback(train + "-o plain.json --optimizer sgd --lr 0.25 --unfreeze b");
  CHECK(load_model(path("plain.json"))["b"].value().item() == -0.25);
}

TEST_CASE_METHOD(LineRun, "each command feeds an optional input that its files name") {
  edit_line([](Graph& graph) { set_notes(graph["b"], {.is_optional_input = true}); });
  save_tensor(Tensor::from<float>({1}, {10}), path("b.npy"));
  CHECK(pullback("run line.json -i x=x.npy -i b=b.npy").out ==
        "y: float32[4, 1] [[10], [11], [12], [13]]\n");
  pullback("gradcheck line.json -i b=b.npy");
  pullback("bench line.json -i b=b.npy --runs 1");
  const std::string eval = "eval line.json --json --data x=x.npy --loss y --data b=b.npy";
  CHECK(nlohmann::json::parse(pullback(eval).out).at("loss") == 11.5);

  pullback(train + "--data b=b.npy --optimizer sgd --lr 1 -o out.json");
  const Graph trained = load_model(path("out.json"));
  CHECK(trained["w"].value() == Tensor::from<float>({2, 1}, {-9.5, -11.5}));
  CHECK(trained["b"].value().item() == 0.5);
  CHECK(trained.optional_inputs().size() == 1);
  CHECK_THAT(failure(train + "-o out.json --validate x=x.npy --validate target=y.npy "
                             "--validate b=y.npy"),
             mentions("optional input"));
}

TEST_CASE_METHOD(LineRun, "data that the loss does not read is named") {
  CHECK_THAT(pullback("eval line.json --data x=x.npy --data target=y.npy --loss y").err,
             mentions("y.npy: the loss \"y\" has no \"target\""));
  edit_line([](Graph& graph) { graph.input("z", float32, {"batch"}); });
  CHECK_THAT(pullback(train + "--data z=y.npy -o out.json").err,
             mentions("does not depend on \"z\""));
}

TEST_CASE_METHOD(LineRun, "convert and train keep the metadata") {
  edit_line([](Graph& graph) { graph.set_metadata({{"licence", "CC0"}}); });
  for (const std::string& call : {train + "--checkpoint run -o out.safetensors",
                                  std::string("convert line.json out.safetensors --optimize")}) {
    pullback(call);
    CHECK(load_model(path("out.safetensors")).metadata().at("licence") == "CC0");
  }
}
