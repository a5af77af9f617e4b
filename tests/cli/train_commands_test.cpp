#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"
#include "train/small_network.hpp"

using namespace pullback;

namespace {

const std::string line_data = " --data x=x.npy --data target=y.npy --loss mse ";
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
  pullback(train_line + "--optimizer sgd --lr 0.2 --momentum 0.8 --steps 200");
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

TEST_CASE_METHOD(Workspace, "train hands each of its options to the trainer") {
  const auto check_same = [&](const std::string& arguments, const TrainerOptions& settings,
                              FitOptions options) {
    INFO(arguments);
    pullback(train_line + arguments);
    const Graph graph = load_model(path("line.json"));
    const Dataset data = {load_column("x", path("x.npy")), load_column("target", path("y.npy"))};
    if (options.keep_best) options.validation = data;
    Trainer(graph, Loss::mse(), settings).fit(data, options);
    CHECK(read("out.json") == to_json(graph));
  };
  check_same(
      "--optimizer AdamW --lr 0.1 --beta1 0.5 --beta2 0.6 --epsilon 0.01 --weight-decay 0.2 "
      "--schedule cosine:0.1 --warmup 2 --decay-factor b=0 --lr-factor w=2 --batch 1 --accumulate "
      "2 "
      "--epochs 3",
      {.optimizer = adamw({0.1, 0.5, 0.6, 0.01, 0.2}),
       .schedule = schedule::warm_up(2, schedule::cosine(4, 0.1)),
       .groups = {{.pattern = "w", .rate_factor = 2}, {.pattern = "b", .decay_factor = 0}}},
      {.batch_size = 1, .epochs = 3, .accumulate = 2});
  check_same(
      "--optimizer rmsprop --momentum 0.5 --l1 0.1 --decoupled-decay 0.3 --schedule step:2:0.5 "
      "--clip-value 2 --clip-norm 2.1 --batch 3 --drop-last --steps 5",
      {.optimizer = rmsprop({.momentum = 0.5}).with_l1(0.1).with_decoupled_decay(0.3),
       .schedule = schedule::step(2, 0.5),
       .clip_value = 2,
       .clip_norm = 2.1},
      {.batch_size = 3, .steps = 5, .drop_last = true});
  check_same(
      "--optimizer lbfgs --epochs 9 --validate x=x.npy --validate target=y.npy --keep-best "
      "--patience 2 --min-improvement 0.5",
      {lbfgs()}, {.epochs = 9, .patience = 2, .min_improvement = 0.5, .keep_best = true});
}

TEST_CASE_METHOD(Workspace, "a checkpoint is a model, and resumes only with its own settings") {
  const std::string call = train_line + "--checkpoint run --tensorboard logs --resume ";
  CHECK_THAT(pullback(call + "--steps 2").err, mentions("run has no checkpoint yet"));
  CHECK(pullback("eval run/checkpoint.safetensors" + line_data).out ==
        pullback("eval out.json" + line_data).out);
  CHECK_THAT(failure(call + "--steps 4 --lr 0.5"),
             mentions("learning_rate was 0.001 and is now 0.5"));
  CHECK_THAT(pullback(call + "--steps 4 --lr 0.5 --allow-changes").err,
             mentions("Resumed after step 2."));
  std::string events;
  for (const auto& entry : std::filesystem::directory_iterator(path("logs"))) {
    events += read("logs/" + entry.path().filename().string());
  }
  CHECK_THAT(events, mentions("train/learning_rate"));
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
  const std::string figures = pullback("eval out.json" + line_data).out;
  CHECK_THAT(outcome.out, mentions("validation " + figures.substr(0, figures.find('\n'))));
}

TEST_CASE_METHOD(Workspace, "progress on a terminal is a bar that is redrawn") {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  REQUIRE((terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0));
  pullback(train_line + "--batch 1 2>" + ptsname(terminal));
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
  CHECK_THAT(failure(train_x + "--loss mse --data target=short.npy"),
             mentions("short.npy (\"target\") has 3 rows, but x.npy (\"x\") has 4"));
  CHECK_THAT(failure(train_x + "--loss mse --data target=nan.npy"),
             mentions("step 1: the loss is NaN") && mentions("of nan.npy"));
  CHECK_THAT(failure(train_x + "--loss mse"), mentions("no data for the input \"target\""));
  CHECK_THAT(failure(train_x + "--data target=y.npy --loss hinge"),
             mentions("mse, mae or a variable"));
  CHECK_THAT(failure(train_line + "--freeze 'conv*'"), mentions("matches no parameter"));
  CHECK_THAT(failure("train line.json -o absent/out.json" + line_data),
             mentions("absent") && !mentions("epoch"));
  CHECK_THAT(wrong_call(train_x), mentions("--loss is required"));
  for (const std::string& call : {train_x, std::string("eval line.json --data x=x.npy ")}) {
    CHECK_THAT(wrong_call(call + "--data target=y.npy"),
               mentions("--loss is required for a floating-point target"));
  }
  CHECK_THAT(wrong_call(train_line + "--epochs 1 --steps 1"), mentions("--steps"));
  CHECK_THAT(wrong_call(train_line + "--batch 0"), mentions("at least 1"));
  CHECK_THAT(wrong_call(train_line + "--lr=-1"), mentions("learning_rate is -1"));
  CHECK_THAT(wrong_call(train_line + "--momentum 0.9"), mentions("sgd"));
  CHECK_THAT(wrong_call(train_line + "--optimizer newton"), mentions("adam"));
  CHECK_THAT(wrong_call(train_line + "--optimizer lbfgs --lr 1"),
             mentions("--lr is not for lbfgs"));
  CHECK_THAT(wrong_call(train_line + "--schedule step"), mentions("step:PERIOD"));
  CHECK_THAT(wrong_call(train_line + "--schedule cosine:x"), mentions("expected a number"));
  CHECK_THAT(wrong_call(train_line + "--schedule cosine --warmup 1"), mentions("leaves none"));
  CHECK_THAT(wrong_call(train_line + "--lr-factor w"), mentions("GLOB=X"));
  CHECK_THAT(wrong_call(train_line + "--resume"), mentions("--checkpoint"));
  CHECK_THAT(wrong_call(train_line + "--patience 2"), mentions("--validate"));
  CHECK(read("out.json") == "an earlier model");
}

TEST_CASE_METHOD(Workspace, "eval gives the loss, and the metrics that suit it") {
  CHECK(pullback("eval line.json" + line_data).out == "loss 8.75\nMSE 8.75\nMAE 2.5\nR2 -1.6923\n");

  Graph graph;
  graph.set_outputs({graph.input("x", float32, {"batch", 2})});
  save_model(graph, path("logits.json"));
  save_tensor(Tensor::from<std::uint8_t>({4}, {0, 0, 1, 1}), path("labels.npy"));
  const std::string call = "eval logits.json --data x=x.npy --data target=labels.npy --batch 3";
  CHECK(pullback(call).out == R"(loss 0.5032
accuracy 75.0%
precision 83.3%
recall 75.0%
F1 73.3%
ROC AUC 0.8750

class  labels  precision  recall  F1     ROC AUC
0      2       66.7%      100.0%  80.0%  0.8750
1      2       100.0%     50.0%   66.7%  0.8750

label \ prediction  0  1
0                   2  0
1                   1  1
)");
  const auto figures = nlohmann::json::parse(pullback(call + " --json").out);
  CHECK(figures.at("accuracy") == 0.75);
  CHECK(figures.at("classes").at(1).at("recall") == 0.5);
  CHECK(figures.at("confusion").dump() == "[[2,0],[1,1]]");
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

TEST_CASE_METHOD(Workspace, "train validates on a share of the rows, and trains on the rest") {
  const Dataset all = {load_column("x", path("x.npy")), load_column("target", path("y.npy"))};
  const auto [kept, held_out] = all.split(0.5);
  const Graph graph = load_model(path("line.json"));
  const Progress last =
      Trainer(graph, Loss::mse()).fit(kept, {.epochs = 2, .validation = held_out});
  const std::string call = "train line.json" + line_data + "-o a.json --validate ";
  pullback(call + "0.5 --checkpoint run");
  CHECK_THAT(pullback(call + "0.5 --checkpoint run --resume --epochs 2").out,
             mentions(fmt::format("validation loss {:.4g}", last.validation->loss)));
  CHECK(read("a.json") == to_json(graph));
  CHECK_THAT(failure(call + "0.01"), mentions("none of the 4 rows to validate on"));
  CHECK_THAT(wrong_call(call + "20"), mentions("between 0 and 1"));
}

TEST_CASE_METHOD(Workspace, "a run that trained on the first rows goes on validating on the last") {
  const Tensor x = load_tensor(path("x.npy")), y = load_tensor(path("y.npy"));
  save_tensors({{"x", x.rows(0, 2)}, {"target", y.rows(0, 2)}}, path("first.safetensors"));
  save_tensors({{"x", x.rows(2, 4)}, {"target", y.rows(2, 4)}}, path("last.safetensors"));
  const std::string in_files =
      "train line.json --data first.safetensors --validate last.safetensors --loss mse -o b.json ";
  pullback(in_files + "--checkpoint run");
  for (const std::string epochs : {"--epochs 2", "--epochs 3"}) {
    CHECK(pullback(train_line + "--validate 0.5 --checkpoint run --resume " + epochs).out ==
          pullback(in_files + epochs).out);
    CHECK(read("out.json") == read("b.json"));
  }
}

TEST_CASE_METHOD(Workspace,
                 "train saves for inference in each spelling, and later training is as before") {
  save_model(for_training(noisy_classifier(8, 0.25)), path("net.json"));
  save_tensors(random_examples(16), path("rows.safetensors"));
  const std::string data = " --data rows.safetensors --lr 0.1 -o ";
  for (const std::string name : {"out.json", "out.safetensors", "out.onnx"}) {
    INFO(name);
    pullback("train net.json" + data + name);
    const Graph saved = load_model(path(name));
    CHECK(to_json(saved) == to_json(for_inference(saved)));
    CHECK_THAT(to_json(for_training(saved)),
               mentions(R"("rate": 0.25)") && mentions(R"("training": true)"));
    pullback("train " + name + data + "again.json");
    CHECK(load_model(path("again.json"))["mean"].value() != saved["mean"].value());
  }
}

TEST_CASE_METHOD(Workspace,
                 "convert --optimize leaves training mode, unless gradients were taken") {
  const Graph graph = noisy_classifier();
  Graph training = for_training(graph);
  save_model(training, path("net.json"));
  const Tensor x = random_examples(5).at("x");
  pullback("convert net.json fast.json --optimize");
  CHECK_THAT(read("fast.json"), !mentions("\"batch_norm\""));
  const Graph fast = load_model(path("fast.json"));
  CHECK(testing::difference(testing::run(fast.outputs()[0], {{fast["x"], x}}),
                            testing::run(graph.outputs()[0], {{graph["x"], x}}), 1e-5)
            .empty());

  training.set_outputs({grad(training.outputs()[0], training["w"])});
  save_model(training, path("gradient.json"));
  CHECK_THAT(pullback("convert gradient.json fast.json --optimize").err,
             mentions("stays in training mode"));
}
