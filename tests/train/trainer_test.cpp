#include <array>
#include <cmath>

#include "pullback/pullback.hpp"
#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "train/line_model.hpp"

using namespace pullback;

namespace {

// logits = batch_norm(x w), with four examples.
struct NormalisedClassifier {
  NormalisedClassifier() {
    const Var w = graph.parameter("w", Tensor::from<double>({2, 2}, {0.5, -1, 0.25, 2}));
    const Var scale = graph.parameter("scale", float64, {2}, init::constant(1));
    const Var bias = graph.parameter("bias", float64, {2}, init::constant(0));
    const Var mean = graph.state("mean", float64, {2}, init::constant(0));
    const Var variance = graph.state("variance", float64, {2}, init::constant(1));
    const Var h = matmul(graph.input("x", float64, {"batch", 2}), w);
    graph.set_outputs({batch_norm(h, scale, bias, mean, variance, {.unbiased = true})});
  }
  Dataset data() const { return {{"x", x}, {"target", labels}}; }

  Graph graph;
  Tensor x = Tensor::from<double>({4, 2}, {1, 2, -1, 0.5, 0.25, -3, 2, 1});
  Tensor labels = Tensor::from<std::int64_t>({4}, {0, 1, 1, 0});
};

// Trains on the rows 0, 1, 2, ... with a loss that is the mean of the batch, and lists the steps.
std::vector<Progress> steps_over_numbers(std::int64_t rows, FitOptions options) {
  Graph graph;
  const Var loss = graph.input("x", float64, {"batch"}) * graph.parameter("w", Tensor::scalar(1.0));
  Tensor numbers(float64, {rows});
  for (std::int64_t i = 0; i < rows; ++i) numbers.mutable_values<double>()[i] = double(i);
  std::vector<Progress> steps;
  options.on_step = [&](const Progress& progress) { steps.push_back(progress); };
  Trainer(graph, loss, {sgd({.learning_rate = 0})}).fit({{"x", numbers}}, options);
  return steps;
}

std::vector<double> losses_of(const std::vector<Progress>& steps) {
  std::vector<double> losses;
  for (const Progress& progress : steps) losses.push_back(progress.loss);
  return losses;
}

}  // namespace

TEST_CASE("a batch norm is trained and then evaluated as in PyTorch") {
  const NormalisedClassifier model;
  Trainer trainer(model.graph, Loss::cross_entropy(), {adam({.learning_rate = 0.05})});
  const Progress last = trainer.fit(model.data(), {.epochs = 5, .validation = model.data()});

  CHECK(last.loss == Approx(0.39049283253458816).epsilon(1e-10));
  check_values(model.graph["w"],
               {0.31737812548474864, -1.2496768134828604, 0.434391786646808, 1.7491003574014634},
               1e-10);
  check_values(model.graph["scale"], {1.248528982701799, 0.7554966153503166}, 1e-10);
  check_values(model.graph["mean"], {0.10978281754050606, -0.15907844711329872}, 1e-10);
  check_values(model.graph["variance"], {1.0293341305953791, 6.913032994035208}, 1e-10);
  CHECK(last.validation->loss == Approx(0.414008476157816).epsilon(1e-10));
  CHECK(last.validation->accuracy == 1.0);
}

TEST_CASE("training adds nothing to the model") {
  const NormalisedClassifier model;
  const std::string before = to_string(model.graph);
  Trainer(model.graph, Loss::cross_entropy()).fit(model.data(), {.validation = model.data()});
  CHECK(to_string(model.graph) == before);
}

TEST_CASE("a step allocates nothing, even when batch sizes alternate") {
  const LineModel model(float32);
  Trainer trainer(model.graph, Loss::mse());
  const std::array full = {model.x, model.target};
  const std::array single = {Tensor(float32, {1, 2}), Tensor(float32, {1, 1})};
  const auto both = [&] {
    trainer.step(full);
    trainer.step(single);
  };
  both();
  both();
  CHECK(testing::count_allocations(both) == 0);
}

TEST_CASE("further epochs of fit allocate nothing") {
  const NormalisedClassifier model;
  Trainer trainer(model.graph, Loss::cross_entropy());
  const Dataset data = model.data();
  const auto allocations = [&](std::int64_t epochs) {
    return testing::count_allocations(
        [&] { trainer.fit(data, {.batch_size = 3, .epochs = epochs}); });
  };
  allocations(2);
  CHECK(allocations(10) == allocations(1));
}

TEST_CASE("an epoch ends on a short batch, which weighs less in the mean loss") {
  const std::vector<Progress> steps = steps_over_numbers(5, {.batch_size = 2, .shuffle = false});
  CHECK(losses_of(steps) == std::vector{0.5, 2.5, 4.0});
  CHECK(steps.back().mean_loss == 2);
}

TEST_CASE("a number of steps runs across epochs and may end inside one") {
  const std::vector<Progress> steps = steps_over_numbers(5, {.batch_size = 2, .steps = 4});
  REQUIRE(steps.size() == 4);
  for (std::int64_t i = 0; i < 4; ++i) {
    CHECK(steps[i].step == i + 1);
    CHECK(steps[i].epoch == (i < 3 ? 1 : 2));
    CHECK(steps[i].ends_epoch == (i >= 2));
    CHECK(steps[i].total_epochs == 2);
  }
}

TEST_CASE("each epoch visits every row once, in an order that the seed fixes on every platform") {
  const auto order = [](std::uint64_t seed) {
    return losses_of(steps_over_numbers(6, {.batch_size = 1, .epochs = 2, .seed = seed}));
  };
  CHECK(order(7) == std::vector<double>{2, 0, 4, 3, 1, 5, 1, 0, 4, 5, 2, 3});
  CHECK(order(8) != order(7));
}

TEST_CASE("two calls of fit give the bits of one, for any number of threads") {
  const LineModel once(float32), twice(float32);
  Trainer(once.graph, Loss::mse(), {.threads = 1}).fit(once.data(), {.batch_size = 1, .epochs = 4});
  Trainer trainer(twice.graph, Loss::mse(), {.threads = 2});
  trainer.fit(twice.data(), {.batch_size = 1, .epochs = 2});
  trainer.fit(twice.data(), {.batch_size = 1, .epochs = 2});
  CHECK(once.w.value() == twice.w.value());
}

TEST_CASE("frozen parameters and statistics keep their values") {
  NormalisedClassifier model;
  const Graph before = model.graph.clone();
  for (const char* name : {"w", "mean", "variance"}) model.graph.freeze(model.graph[name]);
  Trainer(model.graph, Loss::cross_entropy()).step({model.x, model.labels});
  for (const char* name : {"w", "mean", "variance"}) {
    CHECK(model.graph[name].value() == before[name].value());
  }
  CHECK(model.graph["scale"].value() != before["scale"].value());
}

TEST_CASE("a step that fails changes neither the weights nor the optimiser") {
  const NormalisedClassifier model, unharmed;
  Trainer trainer(model.graph, Loss::cross_entropy());
  CHECK_THROWS_WITH(trainer.step({model.x}), mentions("\"x\" and \"target\""));
  CHECK_THROWS_WITH(trainer.step({model.x.cast(float32), model.labels}), mentions("float32"));
  CHECK_THROWS_WITH(trainer.step({model.x, Tensor::full(int64, {4}, 7)}), mentions("7"));
  trainer.step({model.x, model.labels});
  Trainer(unharmed.graph, Loss::cross_entropy()).step({model.x, model.labels});
  CHECK(model.graph["w"].value() == unharmed.graph["w"].value());
  CHECK(model.graph["mean"].value() == unharmed.graph["mean"].value());
}

TEST_CASE("wrong validation data is found before the first step") {
  const LineModel model;
  const Tensor before = model.w.value();
  Trainer trainer(model.graph, Loss::mse());
  CHECK_THROWS_WITH(trainer.fit(model.data(), {.validation = Dataset{{"x", model.x}}}),
                    mentions("validation: there is no data for the input \"target\""));
  CHECK(model.w.value() == before);
}

TEST_CASE("a model that cannot be trained is refused with the reason") {
  LineModel model;
  CHECK_THROWS_WITH(Loss(model.graph.input("n", int64, {})), mentions("must be floating-point"));
  CHECK_THROWS_WITH(Trainer(model.graph, Loss::mse()).fit(model.data(), {.epochs = -1}),
                    mentions("-1 epochs"));
  model.graph.freeze(model.w);
  CHECK_THROWS_WITH(Trainer(model.graph, Loss::mse()), mentions("nothing to train"));
  model.graph.set_outputs({});
  CHECK_THROWS_WITH(Trainer(model.graph, Loss::mse()), mentions("declares none"));
}

TEST_CASE("evaluation weighs every row alike, whatever the batch size") {
  Graph graph;
  graph.set_outputs({graph.input("logits", float64, {"batch", 2})});
  const Dataset data = {{"logits", Tensor::from<double>({3, 2}, {1, 0, 0, 2, 3, 0})},
                        {"target", Tensor::from<std::uint8_t>({3}, {0, 1, 1})}};
  const auto softplus = [](double x) { return std::log1p(std::exp(x)); };
  for (const std::int64_t batch_size : {1, 2, 100}) {
    const Evaluation result = evaluate(graph, Loss::cross_entropy(), data, {batch_size});
    CHECK(result.loss == Approx((softplus(-1) + softplus(-2) + softplus(3)) / 3));
    CHECK(result.accuracy == 2.0 / 3);
  }
}

TEST_CASE("evaluation leaves the running statistics alone") {
  const NormalisedClassifier model;
  evaluate(for_training(model.graph), Loss::cross_entropy(), model.data());
  check_values(model.graph["mean"], {0, 0}, 0);
}

TEST_CASE("a regression has no accuracy") {
  const LineModel model;
  CHECK_FALSE(evaluate(model.graph, Loss::mse(), model.data()).accuracy);
}

TEST_CASE("the accuracy of a model's own cross-entropy leaves out ignored labels") {
  Graph graph;
  const Var loss =
      softmax_cross_entropy(graph.input("logits", float64, {"batch", 2}),
                            graph.input("labels", int32, {"batch"}), {.ignore_index = -1});
  const Dataset data = {{"logits", Tensor::from<double>({3, 2}, {1, 0, 0, 2, 3, 0})},
                        {"labels", Tensor::from<int>({3}, {0, -1, 1})}};
  CHECK(evaluate(graph, loss, data).accuracy == 0.5);
}
