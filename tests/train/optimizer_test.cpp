#include <cmath>

#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "train/line_model.hpp"

using namespace pullback;

namespace {

// The expected figures are from torch.optim in float64: the weights after 20 steps, and the loss
// that the last step saw.
void check_against_pytorch(const Optimizer& optimizer, const std::vector<double>& weights,
                           double last_loss) {
  for (const auto& [dtype, tolerance] : {std::pair{float64, 1e-12}, {float32, 1e-5}}) {
    const LineModel model(dtype);
    Trainer trainer(model.graph, Loss::mse(), {optimizer});
    double loss = 0;
    for (int step = 0; step < 20; ++step) loss = trainer.step({model.x, model.target});
    check_values(model.w, weights, tolerance);
    CHECK(loss == Approx(last_loss).epsilon(0).margin(tolerance));
  }
}

}  // namespace

TEST_CASE("plain SGD follows PyTorch") {
  check_against_pytorch(sgd({.learning_rate = 0.01}), {0.7892802593041481, -0.22210682329120182},
                        0.6204559405933625);
}

TEST_CASE("SGD with momentum follows PyTorch") {
  check_against_pytorch(sgd({.learning_rate = 0.01, .momentum = 0.9}),
                        {1.5992338861611413, -0.4472621124979472}, 0.48550611060598775);
}

TEST_CASE("SGD with Nesterov's momentum and weight decay follows PyTorch") {
  check_against_pytorch(sgd({0.01, 0.9, true, 0.1}), {1.5151957951301869, -0.25104159822398525},
                        0.17857173198566487);
}

TEST_CASE("the default optimiser follows PyTorch's Adam") {
  check_against_pytorch({}, {0.5199762951480132, -0.9800271610431447}, 4.523021265845024);
}

TEST_CASE("Adam follows PyTorch with every setting changed") {
  check_against_pytorch(adam({0.1, 0.8, 0.95, 1e-2, 0.1}),
                        {1.538555876736788, -0.04308092191306294}, 0.1518486539412516);
}

TEST_CASE("Adam steps a float16 parameter whose squared gradient underflows in float16") {
  Graph graph;
  const Var w = graph.parameter("w", Tensor::full(float16, {1}, 1));
  Trainer(graph, sum(w * 1e-4), {adam({.learning_rate = 0.25})}).step({});
  CHECK(w.value() == Tensor::full(float16, {1}, 0.75));
}

TEST_CASE("weight decay leaves alone a parameter that the loss does not use") {
  LineModel model;
  const Var unused = model.graph.parameter("unused", Tensor::scalar(1.0));
  Trainer(model.graph, Loss::mse(), {sgd({.weight_decay = 1})}).step({model.x, model.target});
  CHECK(unused.value().item() == 1);
}

TEST_CASE("optimisers refuse settings that cannot work") {
  CHECK_THROWS_WITH(sgd({.learning_rate = -1}), mentions("the learning rate is -1"));
  CHECK_THROWS_WITH(sgd({.nesterov = true}), mentions("needs a momentum"));
  CHECK_THROWS_WITH(adam({.learning_rate = NAN}), mentions("the learning rate is nan"));
  CHECK_THROWS_WITH(adam({.beta2 = 1}), mentions("beta2 is 1, but must be at least 0 and below 1"));
}
