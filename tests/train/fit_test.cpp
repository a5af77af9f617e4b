#include <array>

#include "pullback/pullback.hpp"
#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "train/line_model.hpp"
#include "train/small_network.hpp"

using namespace pullback;

namespace {

// w starts at 0 and grows by 1 in each step, while the validation loss is least at w = 3.
struct Overshoot {
  Overshoot() : w(graph.parameter("w", Tensor::scalar(0.0))) {
    graph.set_outputs({graph.input("x", float64, {"batch"}) * w});
  }
  Progress fit(FitOptions options, std::int64_t rows = 1) const {
    const auto aiming_at = [&](double target) -> Dataset {
      return {{"x", Tensor::full(float64, {rows}, 1)},
              {"target", Tensor::full(float64, {rows}, target)}};
    };
    options.batch_size = 1;
    options.validation = aiming_at(3);
    return Trainer(graph, Loss::mae(), {sgd({1})}).fit(aiming_at(100), options);
  }

  Graph graph;
  Var w;
};

// Row i is a sequence of i + 1 ones, padded to the longest of its batch.
struct Sequences : DataSource {
  std::int64_t size() const override { return 5; }
  std::vector<Dataset::Column> read(std::span<const std::int64_t> rows,
                                    std::int64_t epoch) override {
    epochs.push_back(epoch);
    const std::int64_t longest = std::ranges::max(rows) + 1;
    Tensor values(uint8, {std::ssize(rows), longest});
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::fill_n(&values.mutable_values<std::uint8_t>()[i * longest], rows[i] + 1, 1);
    }
    return {{"x", values, "sequences"}};
  }
  std::vector<std::int64_t> epochs;
};

// The label of each row is its number.
struct CountingLabels : DataSource {
  std::int64_t size() const override { return 4; }
  std::vector<Dataset::Column> read(std::span<const std::int64_t> rows,
                                    std::int64_t /*epoch*/) override {
    return {{"x", Tensor(float32, {std::ssize(rows), 4})},
            {"target", Tensor::from<std::int64_t>({std::ssize(rows)}, rows), "labels.csv"}};
  }
};

}  // namespace

TEST_CASE("accumulated batches give the step of one large batch, short ones too") {
  const SmallNetwork whole, in_parts;
  const TrainerOptions options = {
      .optimizer = sgd({0.1, 0.9}), .schedule = schedule::cosine(6), .clip_norm = 1};
  const Progress one = Trainer(whole.graph, Loss::mse(), options).fit(whole.data(), {.epochs = 5});
  const Progress other = Trainer(in_parts.graph, Loss::mse(), options)
                             .fit(in_parts.data(), {.batch_size = 3, .epochs = 5, .accumulate = 2});
  check_same_values(in_parts.graph, whole.graph, 1e-12);
  CHECK(other.step == 5);
  CHECK(other.loss == Approx(one.loss));
  CHECK(other.learning_rate == one.learning_rate);
}

TEST_CASE("a step takes in what was accumulated, and allocates nothing for it") {
  const LineModel model, reference;
  Trainer trainer(model.graph, Loss::mse(), {sgd({0.1})});
  CHECK_THROWS_WITH(trainer.update(), mentions("Accumulate a batch first"));
  const std::array first = {testing::tensor({1, 2}, {1, 2}, float64),
                            testing::tensor({1, 1}, {1}, float64)};
  const std::array rest = {testing::tensor({2, 2}, {-1, 0.5, 0.25, -3}, float64),
                           testing::tensor({2, 1}, {-2, 0.5}, float64)};
  const auto step = [&] {
    trainer.accumulate(first);
    trainer.step(rest);
  };
  step();
  Trainer(reference.graph, Loss::mse(), {sgd({0.1})}).step({model.x, model.target});
  check_same_values(model.graph, reference.graph, 1e-12);
  step();
  CHECK(testing::count_allocations(step) == 0);
}

TEST_CASE("patience ends a run, and the best model can be kept") {
  const Overshoot last, best;
  const Progress stopped = last.fit({.epochs = 50, .patience = 2});
  CHECK(stopped.ending == FitEnding::no_improvement);
  CHECK(stopped.best->epoch == 3);
  CHECK(last.w.value().item() == 5);

  CHECK(best.fit({.epochs = 8, .keep_best = true}).ending == FitEnding::finished);
  CHECK(best.w.value().item() == 3);
  CHECK(Overshoot().fit({.epochs = 50, .patience = 1, .min_improvement = 1.5}).step == 2);
}

TEST_CASE("a last epoch that is cut short can be the best") {
  const Overshoot model;
  CHECK(model.fit({.steps = 3, .keep_best = true}, 2).best->step == 3);
  CHECK(model.w.value().item() == 3);
}

TEST_CASE("a run that is stopped keeps its latest values") {
  const Overshoot model;
  const Progress last =
      model.fit({.epochs = 50, .keep_best = true, .should_stop = [](const Progress& now) {
                   return now.step == 6;
                 }});
  CHECK(last.ending == FitEnding::stopped);
  CHECK(model.w.value().item() == 6);
}

TEST_CASE("the accuracy can tell the best epoch") {
  const Graph model = noisy_classifier();
  double highest = 0;
  FitOptions options = {.batch_size = 8,
                        .epochs = 8,
                        .validation = random_dataset(30, 1),
                        .monitor = Monitor::accuracy,
                        .keep_best = true};
  options.on_step = [&](const Progress& now) {
    if (now.validation) highest = std::max(highest, now.validation->accuracy.value());
  };
  Trainer(model, Loss::cross_entropy(), {adam({0.2})}).fit(random_dataset(16), options);
  CHECK(evaluate(model, Loss::cross_entropy(), *options.validation).accuracy == highest);
  CHECK_THROWS_WITH(Overshoot().fit({.monitor = Monitor::accuracy}),
                    mentions("no accuracy to monitor"));
  CHECK_THROWS_WITH(Trainer(model, Loss::cross_entropy()).fit(random_dataset(4), {.patience = 1}),
                    mentions("need validation data"));
}

TEST_CASE("count_steps is what fit takes, with or without a short last batch") {
  Trainer trainer(noisy_classifier(), Loss::cross_entropy());
  for (const auto& [drop_last, steps] : {std::pair{false, 6}, {true, 4}}) {
    const FitOptions options = {
        .batch_size = 4, .epochs = 2, .drop_last = drop_last, .accumulate = 2};
    CHECK(trainer.count_steps(random_dataset(19), options) == steps);
    CHECK(trainer.fit(random_dataset(19), options).step == steps);
  }
}

TEST_CASE("a trainer's frozen variables keep their values and their kinds") {
  const Graph model = noisy_classifier();
  const NamedTensors before = stored_values(model);
  Trainer(model, Loss::cross_entropy(), {.freeze = {"v*", "v", "mean"}}).fit(random_dataset(8));
  for (const auto& [name, value] : stored_values(model)) {
    CHECK((value == before.at(name)) == (name == "v" || name == "variance" || name == "mean"));
  }
  CHECK(model["v"].kind() == VarKind::parameter);
}

TEST_CASE("a data source makes batches of any shape, and is told the epoch") {
  Graph graph;
  const Var x = graph.input("x", float64, {"batch", "time"});
  const Var loss = sum(x, {1}) * graph.parameter("w", Tensor::scalar(1.0));
  const auto source = std::make_shared<Sequences>();
  const Progress last =
      Trainer(graph, loss, {sgd({0})}).fit(Dataset(source), {.batch_size = 2, .epochs = 2});
  CHECK(last.mean_loss == Approx(3));
  CHECK(source->epochs == std::vector<std::int64_t>{0, 0, 1, 1, 1, 2, 2, 2});
}

TEST_CASE("a label out of range is named with its file and row, before the first step") {
  NamedTensors examples = random_examples(400);
  examples.at("target").mutable_values<std::int64_t>()[333] = -1;
  Trainer trainer(noisy_classifier(), Loss::cross_entropy());
  CHECK_THROWS_WITH(
      trainer.fit({{"x", examples.at("x")}, {"target", examples.at("target"), "y.npy"}}),
      mentions("y.npy (\"target\"): the label -1 in row 333 is out of range for 3 classes"));
  CHECK_THROWS_WITH(trainer.fit(Dataset(std::make_shared<CountingLabels>()), {.batch_size = 2}),
                    mentions("labels.csv (\"target\"): the label 3 in row 3"));
  CHECK(trainer.steps() == 0);
}

TEST_CASE("a token out of range is named with its row, and any other failure with its batch") {
  Graph graph;
  const Var table = graph.parameter("table", Tensor(float32, {5, 2}));
  const Var tokens = graph.input("tokens", int32, {"batch", 2});
  const Dataset data = {{"tokens", Tensor::from<int>({3, 2}, {0, -5, 1, 2, 3, 5}), "t.npy"}};
  CHECK_THROWS_WITH(evaluate(graph, embedding(table, tokens), data),
                    mentions("t.npy (\"tokens\"): the index 5 in row 2"));
  CHECK_THROWS_WITH(evaluate(graph, embedding(table, abs(tokens)), data, {2}),
                    mentions("The batch is rows 0 and 1 of t.npy"));
}
