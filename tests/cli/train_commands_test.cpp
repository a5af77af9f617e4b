#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"

using namespace pullback;

namespace {

const std::string line_data = " --data x=x.npy --data target=y.npy ";
const std::string train_line = "train line.json -o out.json" + line_data;

// An IDX file of random bytes below `limit`.
std::string idx_bytes(const Ints& shape, double limit) {
  std::string bytes = {0, 0, 8, static_cast<char>(shape.size())};
  for (const std::int64_t extent : shape) bytes += {0, 0, 0, static_cast<char>(extent)};
  const Tensor values = initialize(init::uniform({.high = limit}), float64, shape, 0, "idx");
  for (const std::uint8_t value : values.to_vector<std::uint8_t>())
    bytes += static_cast<char>(value);
  return bytes;
}

}  // namespace

TEST_CASE_METHOD(Workspace, "train finds the line, and saves the model without the loss") {
  pullback(train_line + "--loss mse --optimizer sgd --lr 0.2 --momentum 0.8 --steps 200");
  const Graph trained = load_model(path("out.json"));
  CHECK(trained["w"].value().values<float>()[0] == Approx(2));
  CHECK(trained["w"].value().values<float>()[1] == Approx(-3));
  CHECK(trained["b"].value().item() == Approx(1));
  CHECK(pullback("summary out.json").out == pullback("summary line.json").out);
}

TEST_CASE_METHOD(Workspace, "train takes a variable of the model as its loss") {
  pullback("train line.json --data x=x.npy --loss y --optimizer sgd --lr 1 -o out.json");
  CHECK(load_model(path("out.json"))["w"].value() == Tensor::from<float>({2, 1}, {0.5, 1.5}));
}

TEST_CASE_METHOD(Workspace, "a frozen parameter is saved unchanged, and still as a parameter") {
  pullback(train_line + "--freeze 'w*'");
  const Graph trained = load_model(path("out.json"));
  CHECK(trained["w"].kind() == VarKind::parameter);
  CHECK(trained["w"].value() == Tensor::from<float>({2, 1}, {1, 2}));
  CHECK(trained["b"].value().item() != 0.5);
}

TEST_CASE_METHOD(Workspace, "the seed decides the order of the rows, and threads decide nothing") {
  const auto trained = [&](const std::string& options) {
    pullback(train_line + "--batch 1 --epochs 3 " + options);
    return load_model(path("out.json"))["w"].value();
  };
  CHECK(trained("--seed 1 --threads 1") == trained("--seed 1 --threads 2"));
  CHECK(trained("--seed 1") != trained("--seed 2"));
  CHECK(trained("--seed 1 --no-shuffle") == trained("--seed 2 --no-shuffle"));
}

TEST_CASE_METHOD(Workspace, "piped progress is plain lines, and validation agrees with eval") {
  save_tensors({{"x", load_tensor(path("x.npy"))}, {"target", load_tensor(path("y.npy"))}},
               path("held_out.safetensors"));
  const Outcome outcome = pullback(train_line + "--epochs 2 --validate held_out.safetensors");
  CHECK_THAT(outcome.err, mentions("\nepoch 2/2  step 2/2") && mentions("validation loss"));
  CHECK_THAT(outcome.err, !mentions("\r") && !mentions("\x1b"));
  CHECK_THAT(outcome.out, mentions("validation " + pullback("eval out.json" + line_data).out));
}

TEST_CASE_METHOD(Workspace, "progress on a terminal is a bar that is redrawn") {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  REQUIRE((terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0));
  pullback(train_line + "--loss mse --batch 1 2>" + ptsname(terminal));
  std::string screen(4096, '\0');
  const bool has_text = ::read(terminal, screen.data(), screen.size()) > 0;
  close(terminal);
  REQUIRE(has_text);
  CHECK_THAT(screen, mentions("\r[###.........] epoch 1/1  step 1/4"));
  CHECK_THAT(screen, mentions("\r\x1b[Kepoch 1/1  step 4/4"));
}

TEST_CASE_METHOD(Workspace, "a run that cannot work says why, and leaves the old output whole") {
  write("out.json", "an earlier model");
  save_tensor(Tensor(float32, {3}), path("short.npy"));
  save_tensor(Tensor::full(float32, {4}, NAN), path("nan.npy"));
  const std::string train_x = "train line.json -o out.json --data x=x.npy ";
  CHECK_THAT(failure(train_x + "--data target=short.npy"),
             mentions("short.npy (\"target\") has 3 rows, but x.npy (\"x\") has 4"));
  CHECK_THAT(failure(train_x + "--data target=nan.npy"), mentions("NaN at step 1"));
  CHECK_THAT(failure(train_x + "--loss mse"), mentions("no data for the input \"target\""));
  CHECK_THAT(failure(train_line + "--loss hinge"), mentions("cross-entropy, mse or a variable"));
  CHECK_THAT(failure(train_line + "--freeze 'conv*'"), mentions("matches no parameter"));
  CHECK_THAT(failure("train line.json -o absent/out.json" + line_data),
             mentions("absent") && !mentions("epoch"));
  CHECK_THAT(wrong_call(train_x), mentions("--loss is required"));
  CHECK_THAT(wrong_call(train_line + "--epochs 1 --steps 1"), mentions("--steps"));
  CHECK_THAT(wrong_call(train_line + "--batch 0"), mentions("at least 1"));
  CHECK_THAT(wrong_call(train_line + "--lr=-1"), mentions("learning rate"));
  CHECK_THAT(wrong_call(train_line + "--momentum 0.9"), mentions("sgd"));
  CHECK_THAT(wrong_call(train_line + "--optimizer newton"), mentions("adam"));
  CHECK(read("out.json") == "an earlier model");
}

TEST_CASE_METHOD(Workspace, "eval gives the loss, and for class numbers the accuracy") {
  CHECK(pullback("eval line.json" + line_data).out == "loss 8.75\n");

  Graph graph;
  graph.set_outputs({graph.input("x", float32, {"batch", 2})});
  save_model(graph, path("logits.json"));
  save_tensor(Tensor::from<std::uint8_t>({4}, {0, 0, 1, 1}), path("labels.npy"));
  const std::string call = "eval logits.json --data x=x.npy --data target=labels.npy --batch 3";
  CHECK(pullback(call).out == "loss 0.5032\naccuracy 75.0%\n");
  CHECK(nlohmann::json::parse(pullback(call + " --json").out).at("accuracy") == 0.75);
}

TEST_CASE_METHOD(Workspace, "the example network trains to the same bits from JSON and from C++") {
  for (const auto& [split, rows] : {std::pair<std::string, int>{"train", 140}, {"t10k", 4}}) {
    write(split + "-images-idx3-ubyte.gz", idx_bytes({rows, 28, 28}, 256));
    write(split + "-labels-idx1-ubyte.gz", idx_bytes({rows}, 10));
  }
  const std::string source = PULLBACK_SOURCE_DIR "/examples/maxout_cnn.json";
  pullback("train '" + source +
           "' --data image=train-images-idx3-ubyte.gz --data target=train-labels-idx1-ubyte.gz "
           "--batch 64 -o json.safetensors");
  REQUIRE(launch(PULLBACK_CNN_EXAMPLE, ". cpp.safetensors").status == 0);

  const Graph untrained = load_model(source);
  const Graph from_file = load_model(path("json.safetensors"));
  const Graph from_code = load_model(path("cpp.safetensors"));
  for (const VarKind kind : {VarKind::parameter, VarKind::state}) {
    REQUIRE(from_file.variables(kind).size() == from_code.variables(kind).size());
    for (const Var variable : from_file.variables(kind)) {
      INFO(variable.name());
      CHECK(variable.value() == from_code[variable.name()].value());
      CHECK(variable.value() != untrained[variable.name()].value());
    }
  }
}
