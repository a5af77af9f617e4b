#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "support/run.hpp"

using namespace pullback;

namespace {

// A batch norm of 64 channels, applied to the input itself.
struct NormalisedInput {
  explicit NormalisedInput(bool unbiased = false, int uses = 1) {
    const Var x = graph.input("x", float64, {"batch", 64});
    const Var scale = graph.parameter("scale", float64, {64}, init::constant(1));
    const Var bias = graph.parameter("bias", float64, {64}, init::constant(0));
    const Var mean = graph.state("mean", float64, {64}, init::constant(0));
    const Var variance = graph.state("variance", float64, {64}, init::constant(1));
    for (int use = 0; use < uses; ++use) {
      const Var y = batch_norm(x, scale, bias, mean, variance, {.unbiased = unbiased});
      loss = loss.exists() ? loss + y : y;
    }
  }
  Trainer trainer() const { return {graph, loss, {.optimizer = sgd({0}), .threads = 1}}; }
  double average(const char* name) const { return testing::run(mean(graph[name])).item(); }

  Graph graph;
  Var loss;
};

Tensor normal_rows(std::int64_t rows) {
  return initialize(init::normal({.mean = 5}), float64, {rows, 64}, 0, "x");
}

}  // namespace

TEST_CASE("a short last batch leaves the running variance at that of the data") {
  const std::int64_t rows = GENERATE(33, 34, 35, 48, 63);
  const auto [unbiased, uses, accumulate] =
      GENERATE(table<bool, int, int>({{false, 1, 1}, {true, 1, 1}, {false, 2, 2}}));
  CAPTURE(rows, unbiased, uses);
  const NormalisedInput model(unbiased, uses);
  const Tensor x = normal_rows(rows);
  model.trainer().fit({{"x", x}}, {.batch_size = 32, .epochs = 60, .accumulate = accumulate});

  Graph data;
  const auto n = static_cast<double>(rows);
  const double truth = testing::run(mean(variance(data.constant(x), {.axes = 0}))).item();
  const double of_full_batches = truth * n / (n - 1) * (unbiased ? 1 : 31.0 / 32);
  CHECK(model.average("variance") == Approx(of_full_batches).epsilon(0.01));
  CHECK(model.average("mean") ==
        Approx(testing::run(mean(data.constant(x))).item()).epsilon(0.005));
}

TEST_CASE("half-precision running statistics reach those of the data") {
  const DType dtype = GENERATE(float16, bfloat16);
  Graph graph;
  const auto filled = [&](double value) { return Tensor::full(dtype, {1}, value); };
  const Var mean = graph.state("mean", filled(0)), variance = graph.state("variance", filled(1));
  const Var y =
      batch_norm(graph.input("x", dtype, {"batch", 1}), graph.parameter("scale", filled(1)),
                 graph.parameter("bias", filled(0)), mean, variance, {.momentum = 0.99});
  const Dataset data = {{"x", testing::tensor({2, 1}, {1, 5}, dtype)}};
  Trainer(graph, y, {.optimizer = sgd({0}), .threads = 1}).fit(data, {.epochs = 1000});
  CHECK(mean.value() == filled(3));
  CHECK(variance.value() == filled(4));
}

TEST_CASE("in a loop of one's own, a batch is short if it has fewer rows than the one before") {
  const NormalisedInput model;
  Trainer trainer = model.trainer();
  trainer.step({Tensor::full(float64, {4, 64}, 10)});
  CHECK(model.average("mean") == Approx(1));
  CHECK(model.average("variance") == Approx(0.9));
  trainer.step({Tensor::full(float64, {1, 64}, 41)});
  CHECK(model.average("mean") == Approx(1 + 0.1 / 4 * 40));
  CHECK(model.average("variance") == Approx(0.9));
}

TEST_CASE("batches that all leave a batch norm with one value per channel are refused") {
  const NormalisedInput model;
  CHECK_THROWS_WITH(model.trainer().fit({{"x", normal_rows(4)}}, {.batch_size = 1}),
                    mentions("one value per channel") && mentions("Use larger batches"));
  Trainer frozen(model.graph, model.loss, {.freeze = {"mean", "variance"}});
  CHECK(frozen.fit({{"x", normal_rows(4)}}, {.batch_size = 1}).step == 4);
}
