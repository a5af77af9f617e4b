#include <cmath>

#include "pullback/pullback.hpp"
#include "support/catch.hpp"
#include "train/expected.hpp"
#include "train/line_model.hpp"
#include "train/small_network.hpp"

using namespace pullback;

namespace {

// The loss before each of 20 steps, then the parameters.
std::vector<double> descent_of(const TrainerOptions& options, DType dtype = float64) {
  const SmallNetwork model(dtype);
  Trainer trainer(model.graph, Loss::mse(), options);
  std::vector<double> figures;
  for (int step = 0; step < 20; ++step) figures.push_back(trainer.step({model.x, model.target}));
  for (const Var parameter : model.graph.parameters()) {
    for (const double value : parameter.value().to_vector<double>()) figures.push_back(value);
  }
  return figures;
}

std::vector<double> rates_of(const RateSchedule& rates) {
  Graph graph;
  const Var w = graph.parameter("w", Tensor::scalar(0.0));
  Trainer trainer(graph, -w, {.optimizer = sgd({0.5}), .schedule = rates});
  std::vector<double> history;
  for (int step = 0; step < 20; ++step) {
    const double before = w.value().item();
    trainer.step({});
    CHECK(w.value().item() - before == Approx(trainer.learning_rate()).margin(1e-12));
    history.push_back(trainer.learning_rate());
  }
  return history;
}

}  // namespace

TEST_CASE("each optimiser follows its reference with the default settings") {
  for (const auto& [name, optimizer] : {std::pair{"sgd", sgd()},
                                        {"adam", Optimizer()},
                                        {"adamw", adamw()},
                                        {"adamax", adamax()},
                                        {"nadam", nadam()},
                                        {"adabelief", adabelief()},
                                        {"adagrad", adagrad()},
                                        {"adadelta", adadelta()},
                                        {"rmsprop", rmsprop()}}) {
    check_recorded(name, descent_of({optimizer}));
  }
}

TEST_CASE("each optimiser follows its reference with every setting changed") {
  const AdamOptions changed = {0.1, 0.8, 0.6, 1e-2, 0.1};
  for (const auto& [name, optimizer] :
       {std::pair{"sgd with momentum", sgd({0.05, 0.9})},
        {"sgd changed", sgd({0.05, 0.9, true, 0.1})},
        {"adam changed", adam(changed)},
        {"adamw changed", adamw({0.1, 0.8, 0.6, 1e-2, 0.1})},
        {"amsgrad changed", amsgrad(changed)},
        {"adamax changed", adamax({0.1, 0.8, 0.6, 1e-2, 0.1})},
        {"nadam changed", nadam({0.1, 0.8, 0.6, 1e-2, 0.1, 0.5})},
        {"adabelief changed", adabelief(changed)},
        {"adagrad changed", adagrad({0.1, 1e-2, 0.1, 0.5})},
        {"adadelta changed", adadelta({0.5, 0.8, 1e-2, 0.1})},
        {"rmsprop changed", rmsprop({0.02, 0.8, 1e-2, 0.1, 0.5, true})}}) {
    check_recorded(name, descent_of({optimizer}));
    check_recorded(name, descent_of({optimizer}, float32), 1e-5);
  }
}

TEST_CASE("penalties, clipping, groups and a schedule act as in PyTorch") {
  check_recorded("l1", descent_of({adam({0.05}).with_l1(0.05)}));
  check_recorded("decoupled decay", descent_of({sgd({0.05, 0.9}).with_decoupled_decay(0.3)}));
  const Optimizer decaying = sgd({.learning_rate = 0.1, .weight_decay = 0.1});
  check_recorded("clip value", descent_of({.optimizer = decaying, .clip_value = 0.3}));
  check_recorded("clip norm", descent_of({.optimizer = decaying, .clip_norm = 0.7}));
  const Optimizer usual = adamw({.learning_rate = 0.1, .weight_decay = 0.2});
  check_recorded("groups",
                 descent_of({.optimizer = usual,
                             .groups = {{.pattern = "[bv]", .rate_factor = 0.5},
                                        {.pattern = "b", .rate_factor = 0.2, .decay_factor = 0},
                                        {.pattern = "v", .optimizer = sgd({0.05, 0.5})}}}));
  check_recorded("scheduled", descent_of({.optimizer = usual,
                                          .schedule = schedule::warm_up(5, schedule::cosine(15))}));
}

TEST_CASE("each schedule follows PyTorch") {
  check_recorded("step", rates_of(schedule::step(6, 0.5)));
  check_recorded("exponential", rates_of(schedule::exponential(0.9)));
  check_recorded("polynomial", rates_of(schedule::polynomial(15, 2)));
  check_recorded("cosine", rates_of(schedule::cosine(20, 0.1)));
  check_recorded("one cycle", rates_of(schedule::one_cycle(20)));
  check_recorded("warm-up", rates_of(schedule::warm_up(5, schedule::cosine(15))));
}

TEST_CASE("a schedule stays at its last value, however few its steps") {
  CHECK(rates_of(schedule::cosine(3, 0.5)).back() == Approx(0.25));
  for (const std::int64_t steps : {1, 2, 4}) {
    const std::vector<double> rates =
        rates_of(schedule::one_cycle(steps, {.rise = 0.5, .last = 0.5}));
    CHECK(rates[steps - 1] == Approx(0.25));
    CHECK(rates.back() == Approx(0.25));
  }
}

TEST_CASE("a schedule of one's own and scale_learning_rate multiply the rate") {
  Graph graph;
  const Var w = graph.parameter("w", Tensor::scalar(0.0));
  const RateSchedule harmonic("harmonic", [](Var t) { return 1 / (t + 1); });
  Trainer trainer(graph, -w, {.optimizer = sgd({1}), .schedule = harmonic});
  trainer.step({});
  trainer.scale_learning_rate(0.5);
  trainer.step({});
  CHECK(w.value().item() == 1.25);
  CHECK(trainer.steps() == 2);
}

// Each step magnifies the rounding errors of the one before.
TEST_CASE("L-BFGS follows PyTorch's, line search and all") {
  check_recorded("lbfgs", descent_of({lbfgs()}), 1e-6);
  check_recorded("lbfgs changed", descent_of({lbfgs({.history = 2})}), 1e-6);
}

TEST_CASE("L-BFGS finds the bottom of Rosenbrock's valley, and stays there") {
  Graph graph;
  const Var x = graph.parameter("x", Tensor::scalar(-1.2));
  const Var y = graph.parameter("y", Tensor::scalar(1.0));
  Trainer trainer(graph, square(1 - x) + 100 * square(y - square(x)), {lbfgs()});
  for (int step = 0; step < 80; ++step) trainer.step({});
  check_values(x, {1}, 1e-8);
  check_values(y, {1}, 1e-8);
}

TEST_CASE("L-BFGS steps back from where the loss is not defined") {
  Graph graph;
  const Var x = graph.parameter("x", Tensor::scalar(0.3));
  Trainer trainer(graph, 100 * x - log(x), {lbfgs()});
  for (int step = 0; step < 20; ++step) trainer.step({});
  check_values(x, {0.01}, 1e-8);
}

TEST_CASE("L-BFGS fits all rows at once, and its weight decay is that of ridge regression") {
  Graph graph;
  const Var w = graph.parameter("w", Tensor::scalar(0.0));
  const Var loss = square(graph.input("x", float64, {"batch"}) - w);
  Tensor x(float64, {100});
  x.mutable_values<double>()[99] = 300;
  const Progress last =
      Trainer(graph, loss, {lbfgs({.weight_decay = 1})}).fit({{"x", x}}, {.epochs = 5});
  CHECK(last.step == 5);
  check_values(w, {2}, 1e-8);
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
  CHECK_THROWS_WITH(sgd({.learning_rate = -1}), mentions("learning_rate is -1"));
  CHECK_THROWS_WITH(sgd({.nesterov = true}), mentions("needs a momentum"));
  CHECK_THROWS_WITH(adam({.learning_rate = NAN}), mentions("learning_rate is nan"));
  CHECK_THROWS_WITH(adam({.beta2 = 1}), mentions("beta2 is 1, but must be at least 0 and below 1"));
  CHECK_THROWS_WITH(adam().with_l1(-1), mentions("l1 is -1"));
  CHECK_THROWS_WITH(lbfgs().with_l1(1), mentions("no L1 penalty"));
  CHECK_THROWS_WITH(schedule::cosine(0), mentions("at least 1 step"));
  CHECK_THROWS_WITH(descent_of({.clip_norm = 0}), mentions("clip_norm is 0"));
  CHECK_THROWS_WITH(descent_of({.groups = {{"conv*"}}}), mentions("matches no parameter"));
  CHECK_THROWS_WITH(descent_of({.optimizer = lbfgs(), .clip_norm = 1}), mentions("goes with no"));
}
