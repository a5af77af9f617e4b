#include <cmath>

#include "io/scratch.hpp"
#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "train/small_network.hpp"

using namespace pullback;

namespace {

// Scores that are masked with -infinity, which is no fault.
struct MaskedScores {
  explicit MaskedScores(const std::vector<double>& values)
      : w(graph.parameter("w", testing::tensor({3}, values))),
        masked(w + graph.constant("mask", testing::tensor({3}, {0, 0, -HUGE_VAL}))) {}

  Graph graph;
  Var w, masked;
};

std::string failure_of_step(Var loss, const TrainerOptions& options = {}) {
  const NamedTensors before = stored_values(loss.graph());
  Trainer trainer(loss.graph(), loss, options);
  try {
    trainer.step({});
  } catch (const Error& error) {
    CHECK(stored_values(loss.graph()) == before);
    CHECK(trainer.steps() == 0);
    return error.what();
  }
  return "no failure";
}

}  // namespace

TEST_CASE("a NaN loss changes nothing, and names its op rather than a mask") {
  const MaskedScores model({1, 2, 3});
  CHECK(failure_of_step(sum(square(softmax(model.masked)))) == "no failure");
  const Var root = sqrt(softmax(model.masked) - 0.5).named("root");
  for (const Optimizer& optimizer : {adam(), lbfgs()}) {
    CHECK_THAT(
        failure_of_step(sum(root * 2), {optimizer}),
        mentions(
            "the loss is NaN. It first appears in \"root\" (sqrt), whose input is -0.5 to 0.23"));
  }
}

TEST_CASE("an overflow is blamed on its op, though that reads a mask") {
  const MaskedScores model({1, 200, 3});
  const Var power = exp(model.masked).named("power");
  CHECK_THAT(failure_of_step(sum(power)),
             mentions("the loss is infinite. It first appears in \"power\" (exp)"));
  CHECK_THAT(
      failure_of_step(sum((power / sum(power)).named("ratio"))),
      mentions("\"ratio\" (div) made that of an infinity, which first appears in \"power\" (exp)"));
}

TEST_CASE("a mask that does reach the loss is named") {
  const MaskedScores model({1, 2, 3});
  CHECK_THAT(failure_of_step(sum(model.masked)), mentions("comes from the constant \"mask\""));
}

TEST_CASE("a NaN in the data is named with its file and row, and spares the statistics") {
  NamedTensors examples = random_examples(40);
  examples.at("x").mutable_values<float>()[4 * 29 + 2] = NAN;
  const Dataset data = {{"x", examples.at("x"), "x.npy"}, {"target", examples.at("target")}};
  for (const std::int64_t accumulate : {1, 2}) {
    const Graph model = noisy_classifier();
    const NamedTensors before = stored_values(model);
    CHECK_THROWS_WITH(Trainer(model, Loss::cross_entropy())
                          .fit(data, {.batch_size = 40, .accumulate = accumulate}),
                      mentions("step 1: the loss is NaN") && mentions("row 29 of x.npy (\"x\")"));
    CHECK(stored_values(model) == before);
  }
}

TEST_CASE("checked gradients name the op whose derivative is not finite") {
  Graph graph;
  const Var loss = sum(sqrt(graph.parameter("w", testing::tensor({2}, {0, 1}))).named("root"));
  for (const TrainerOptions& options :
       {TrainerOptions{.check_gradients = true}, {.clip_norm = 1}, {.optimizer = lbfgs()}}) {
    CHECK_THAT(failure_of_step(loss, options),
               mentions("the gradient is infinite") && mentions("gradient of \"root\""));
  }
}

TEST_CASE_METHOD(Scratch, "weights that an unchecked gradient has ruined reach no checkpoint") {
  Graph graph;
  const Var w = graph.parameter("w", Tensor::scalar(1.0));
  const Var loss = sqrt(w * graph.input("x", float64, {"batch"}));
  const Dataset data = {{"x", Tensor::from<double>({4}, {1, 2, 0, 3})}};
  FitOptions options = {.batch_size = 1, .steps = 3, .shuffle = false};
  const auto failure = [&] {
    graph.set_value(w, Tensor::scalar(1.0));
    Trainer(graph, loss).fit(data, options);
  };
  CHECK_THROWS_WITH(failure(), mentions("\"w\" has become NaN") && mentions("check_gradients"));
  options.steps = 4;
  CHECK_THROWS_WITH(failure(), mentions("step 4") && mentions("the parameter \"w\""));
  options.checkpoints = {.directory = *this / "run", .every_steps = 1};
  CHECK_THROWS_WITH(failure(), mentions("\"w\" has become NaN"));
  CHECK(load_model(checkpoint_file(*this / "run"))["w"].value().item() ==
        Approx(0.998).margin(1e-4));
}

TEST_CASE("check_finite fails the run that computes it") {
  Graph graph;
  const Var x = graph.input("x", float16, {2});
  CHECK_THROWS_WITH(
      testing::run(check_finite(x), {{x, testing::tensor({2}, {1, -INFINITY}, float16)}}),
      mentions("element 1 is infinite"));
}
