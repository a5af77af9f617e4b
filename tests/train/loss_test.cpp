// What the standard losses make of an output, and what a data set's loss is.
#include <cmath>

#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

using namespace pullback;

namespace {

using Ending = std::function<Var(Var)>;

Graph ending_in(const Ending& ending) {
  Graph graph;
  const Var x = graph.input("x", float32, {"batch", 3});
  graph.set_outputs({ending(x * graph.parameter("w", Tensor::full(float32, {3}, 1)))});
  return graph;
}

const Tensor sure_logits = testing::tensor({2, 3}, {5, 0, -1, 0, -2, 4});

// Also checks that a step changes the weights as it does without the ending.
void check_as_logits(const Ending& ending, const Loss& loss, const Tensor& target, double value) {
  const Graph model = ending_in(ending), plain = ending_in([](Var x) { return x; });
  const Dataset data = {{"x", sure_logits}, {"target", target}};
  const Evaluation result = evaluate(model, loss, data);
  CHECK(result.loss == Approx(value).epsilon(1e-4));
  CHECK(result.accuracy == evaluate(plain, loss, data).accuracy);
  for (const Graph* each : {&model, &plain}) Trainer(*each, loss, {sgd({1})}).fit(data);
  CHECK(testing::difference(model["w"].value(), plain["w"].value(), 1e-5).empty());
}

// r = x w for the rows 1 to 7, with w = 2.
struct Residuals {
  explicit Residuals(const std::function<Var(Var r, Var w)>& make_loss, const Dim& rows = "batch")
      : w(graph.parameter("w", Tensor::scalar(2.0))),
        loss(make_loss(graph.input("x", float64, {rows}) * w, w)) {}

  Graph graph;
  Var w, loss;
  Dataset data = {{"x", Tensor::from<double>({7}, {1, 2, 3, 4, 5, 6, 7})}};
};

}  // namespace

TEST_CASE("cross-entropy does not apply a softmax twice") {
  const double value =
      (std::log1p(std::exp(-5) + std::exp(-6)) + std::log1p(std::exp(-4) + std::exp(-6))) / 2;
  const std::vector<Ending> endings = {
      [](Var x) { return softmax(x); },
      [](Var x) { return log_softmax(x); },
      [](Var x) { return exp(log_softmax(x)); },
      [](Var x) { return log(softmax(x)); },
      [](Var x) { return identity(cast(softmax(x), float16)); },
      [](Var x) { return transpose(softmax(transpose(x), 0)); },
      [](Var x) { return permute(softmax(permute(x, {1, 0}), 0), {1, 0}); },
      [](Var x) { return reshape(softmax(x), Shape{x.dim(0), 3, 1, 1}); },
      [](Var x) { return flatten(softmax(unsqueeze(x, -1), 1), 1); },
      [](Var x) { return exp(x) / sum(exp(x), {.axes = 1, .keepdims = true}); },
      [](Var x) { return clip(softmax(x), 1e-7, 1 - 1e-7); },
      [](Var x) { return (softmax(x) + softmax(x + 1)) / 2; },
      [](Var x) { return mean(softmax(stack({x, x}, 1)), {1}); }};
  for (std::size_t i = 0; i < endings.size(); ++i) {
    CAPTURE(i);
    check_as_logits(endings[i], Loss::cross_entropy(), testing::tensor({2}, {0, 2}, int64), value);
  }
}

TEST_CASE("binary cross-entropy does not apply a sigmoid twice") {
  double value = 0;
  for (const double margin : {5, 0, 1, 0, -2, 4}) value += std::log1p(std::exp(-margin)) / 6;
  const std::vector<Ending> endings = {
      [](Var x) { return sigmoid(x); },
      [](Var x) { return identity(unsqueeze(cast(sigmoid(x), float64), -1)); },
      [](Var x) { return transpose(sigmoid(transpose(x))); },
      [](Var x) { return 1 / (1 + exp(-x)); },
      [](Var x) { return concat({sigmoid(narrow(x, 1, 0, 1)), sigmoid(narrow(x, 1, 1, 2))}, 1); },
      [](Var x) { return narrow(softmax(stack({x * 0, x}, -1)), 2, 1, 1); }};
  for (std::size_t i = 0; i < endings.size(); ++i) {
    CAPTURE(i);
    check_as_logits(endings[i], Loss::binary_cross_entropy(),
                    testing::tensor({2, 3}, {1, 0, 0, 1, 1, 1}), value);
  }
}

TEST_CASE("a probability that has underflowed keeps its loss") {
  const Dataset data = {{"x", testing::tensor({1, 3}, {200, 0, -200})},
                        {"target", testing::tensor({1}, {2}, int64)}};
  CHECK(evaluate(ending_in([](Var x) { return softmax(x); }), Loss::cross_entropy(), data).loss ==
        400);
}

TEST_CASE("a softmax that is scaled up gives logits, and one along the rows is refused") {
  const Dataset data = {{"x", testing::tensor({1, 3}, {200, 0, 0})},
                        {"target", testing::tensor({1}, {0}, int64)}};
  CHECK(
      evaluate(ending_in([](Var x) { return 2 * softmax(x); }), Loss::cross_entropy(), data).loss ==
      Approx(std::log1p(2 * std::exp(-2))));
  CHECK_THROWS_WITH(
      evaluate(ending_in([](Var x) { return softmax(x, 0); }), Loss::cross_entropy(), data),
      mentions("softmax along its first axis"));
}

TEST_CASE("a loss is reported, and accumulated, as that of all rows in one batch") {
  const auto count = [](Var r) { return from_dim(r.graph(), r.dim(0), float64); };
  const LossOptions summed = {LossReduction::sum};
  // Each with its value and its derivative.
  const std::vector<std::tuple<std::function<Var(Var, Var)>, double, double>> losses = {
      {[](Var r, Var) { return sum(r); }, 56, 28},
      {[&](Var r, Var) { return mse_loss(r, r * 0, summed); }, 560, 560},
      {[](Var r, Var) { return -0.5 * matmul(r, r); }, -280, -280},
      {[](Var r, Var w) { return (sum(r) + 3 * w * w) / 2; }, 34, 20},
      {[](Var r, Var) { return mean(r) - sum(r); }, -48, -24},
      {[&](Var r, Var) { return mean(r) * count(r); }, 56, 28},
      {[&](Var r, Var) { return sum(r) / count(r); }, 8, 4},
      {[&](Var r, Var) { return sum(r / count(r)); }, 8, 4},
      {[](Var r, Var) { return sum(r) / maximum(sum(cast(r > 0, float64)), 1); }, 8, 4},
      {[](Var r, Var) { return sum(r) / cast(numel(r), float64); }, 8, 4},
      {[](Var r, Var w) { return mean(r) + sum(w * w); }, 12, 8}};
  for (const auto& [make_loss, value, slope] : losses) {
    for (const std::int64_t batch_size : {3, 7}) {
      CAPTURE(value, batch_size);
      const Residuals model(make_loss);
      CHECK(evaluate(model.graph, model.loss, model.data, {batch_size}).loss == Approx(value));
      const Progress still =
          Trainer(model.graph, model.loss, {sgd({0})})
              .fit(model.data, {.batch_size = batch_size, .epochs = 2, .validation = model.data});
      CHECK(still.mean_loss == Approx(value));
      CHECK(still.validation->loss == Approx(value));
      const Progress step = Trainer(model.graph, model.loss, {sgd({1})})
                                .fit(model.data, {.batch_size = batch_size, .accumulate = 3});
      CHECK(step.loss == Approx(value));
      CHECK(model.w.value().item() == Approx(2 - slope));
    }
  }
}

TEST_CASE("batches of a fixed size add up a plain sum, and average a scaled one") {
  const Residuals total([](Var r, Var) { return sum(r); }, 2);
  const Residuals average([](Var r, Var) { return sum(r) / 2; }, 2);
  CHECK(evaluate(total.graph, total.loss, total.data.rows(0, 6)).loss == 42);
  CHECK(evaluate(average.graph, average.loss, average.data.rows(0, 6)).loss == 7);
}
