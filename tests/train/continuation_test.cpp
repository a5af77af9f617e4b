// Training a model that has been trained before, and which rows and variables take part.
#include <set>

#include "graph/notes.hpp"
#include "io/scratch.hpp"
#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "train/line_model.hpp"
#include "train/small_network.hpp"

using namespace pullback;

namespace {

// The mean of x over a data set.
double mean_over(const Dataset& data) {
  Graph graph;
  return evaluate(graph, graph.input("x", float64, {"batch"}), data).loss;
}

Dataset column_of(std::int64_t rows, const std::function<bool(std::int64_t)>& is_one) {
  Tensor values(float64, {rows});
  for (std::int64_t i = 0; i < rows; ++i) values.mutable_values<double>()[i] = is_one(i) ? 1 : 0;
  return {{"x", values}};
}

}  // namespace

TEST_CASE_METHOD(Scratch,
                 "a second trainer goes on with the orders, masks and steps of the first") {
  const auto train = [](const Graph& model, std::int64_t epochs) {
    return Trainer(model, Loss::cross_entropy(), {sgd({0.1})})
        .fit(random_dataset(14), {.batch_size = 4, .epochs = epochs, .accumulate = 2});
  };
  const Graph once = noisy_classifier();
  Graph twice = noisy_classifier();
  CHECK(train(once, 3).earlier_steps == 0);
  train(twice, 1);
  SECTION("on the same graph") {}
  SECTION("on a saved one") {
    save_model(twice, *this / "model.safetensors");
    twice = load_model(*this / "model.safetensors");
  }
  CHECK(train(twice, 2).earlier_steps == 2);
  CHECK(stored_values(twice) == stored_values(once));
}

TEST_CASE("trainers that take turns never repeat a mask") {
  Graph graph;
  const Var loss = dropout(graph.parameter("w", float64, {64}, init::normal()));
  Trainer first(graph, loss, {sgd({0})}), second(graph, loss, {sgd({0})});
  CHECK(std::set{first.step({}), second.step({}), first.step({}), second.step({})}.size() == 4);
}

TEST_CASE_METHOD(Scratch, "a resumed second run counts its steps after those of the first") {
  const auto second_run = [&](std::int64_t epochs) {
    const LineModel model;
    Trainer(model.graph, Loss::mse()).fit(model.data(), {.epochs = 5});
    return Trainer(model.graph, Loss::mse())
        .fit(model.data(), {.epochs = epochs, .checkpoints = {*this / "run", true}});
  };
  CHECK(second_run(2).earlier_steps == 5);
  CHECK(second_run(4).earlier_steps == 5);
  const Graph saved = load_model(checkpoint_file(*this / "run"));
  CHECK(saved.metadata().at("pullback.trained_steps") == "9");
}

TEST_CASE_METHOD(Scratch, "a summed loss that a checkpoint holds as a mean resumes as a total") {
  const std::filesystem::path file = checkpoint_file(*this / "run");
  const auto run = [&](std::int64_t steps) {
    Graph graph;
    const Var w = graph.parameter("w", Tensor::scalar(1.0));
    const Dataset data = column_of(6, [](auto) { return true; });
    return Trainer(graph, sum(graph.input("x", float64, {"batch"}) * w), {sgd({0})})
        .fit(data, {.batch_size = 2,
                    .steps = steps,
                    .validation = data,
                    .checkpoints = {file.parent_path(), true}});
  };
  run(5);
  Metadata metadata;
  NamedTensors tensors = load_tensors(file, &metadata);
  CHECK(tensors.extract("checkpoint:fit/summed_loss").mapped().item() == 4);
  tensors.at("checkpoint:fit/loss_sum") = Tensor::scalar(8.0);
  tensors.at("checkpoint:fit/best_loss") = Tensor::scalar(2.0);
  save_tensors(tensors, file, metadata);
  const Progress last = run(6);
  CHECK(last.mean_loss == 6);
  CHECK(last.best->validation.loss == 6);
}

TEST_CASE("a split takes its share of each class, whether rows are sorted or take turns") {
  for (std::int64_t label = 0; label < 5; ++label) {
    const auto sorted = column_of(1000, [&](auto row) { return row / 200 == label; }).split(0.2);
    CHECK(sorted.first.size() == 800);
    CHECK(mean_over(sorted.first) == Approx(0.2));
    CHECK(mean_over(sorted.second) == Approx(0.2));
    const auto in_turn = column_of(1000, [&](auto row) { return row % 5 == label; }).split(0.2);
    CHECK(mean_over(in_turn.second) == Approx(0.2).margin(0.06));
  }
}

TEST_CASE("each row is in one part of a split, and parts divide again") {
  for (std::int64_t one = 0; one < 11; ++one) {
    const auto [kept, held_out] = column_of(11, [&](auto row) { return row == one; }).split(0.3);
    const auto [inner, rest] = kept.split(0.5);
    double count = 0;
    for (const Dataset& part : {held_out.rows(0, 1), held_out.rows(1, 3), inner, rest})
      count += mean_over(part) * static_cast<double>(part.size());
    CHECK(count == Approx(1));
  }
  CHECK_THROWS_WITH(random_dataset(4).split(1), mentions("between 0 and 1"));
  CHECK_THROWS_WITH(random_dataset(4).split(0.9), mentions("none of the 4 rows to train on"));
}

TEST_CASE("a parameter whose structure an exporter has lost is refused, unless it is frozen") {
  const SmallNetwork model;
  set_notes(model.graph["w"], {.untrainable = "a mask is folded into it. Export it again."});
  CHECK_THROWS_WITH(Trainer(model.graph, Loss::mse()),
                    mentions("\"w\": a mask is folded into it. Export it again."));
  CHECK(Trainer(model.graph, Loss::mse(), {.freeze = {"w"}}).fit(model.data()).step == 1);
}

TEST_CASE("data for an optional input is fed, as one value or as rows, or else refused") {
  Graph model;
  const Var gain = model.constant("gain", Tensor::full(float64, {1}, 1));
  set_notes(gain, {.is_optional_input = true});
  const Loss loss = (model.input("x", float64, {"batch"}) * gain).named("y");
  const Dataset::Column x = {"x", Tensor::from<double>({3}, {1, 2, 3})};
  const Dataset::Column whole = {"gain", Tensor::full(float32, {1}, 5)};
  const Dataset::Column rows = {"gain", Tensor::from<double>({3}, {3, 0, 3})};
  CHECK(evaluate(feed_optional_inputs(model, {x, whole}), loss, {x}).loss == 10);
  CHECK(evaluate(feed_optional_inputs(model, {x, rows}), loss, {x, rows}, {2}).loss == 4);
  CHECK_THROWS_WITH(evaluate(model, loss, {x, rows}), mentions("feed_optional_inputs"));
}
