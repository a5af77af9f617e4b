#include <cmath>
#include <limits>
#include <numbers>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace pullback::testing::loss_test {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr auto none = LossReduction::none;
using std::numbers::ln2;

Var integers(Graph& graph, const Ints& shape, const Numbers& values) {
  return graph.constant(tensor(shape, values, int64));
}

TEST_CASE("an ignored row has no loss and no gradient, whatever it holds") {
  Graph graph;
  const Var logits = graph.parameter("logits", tensor({2, 2}, {0, 0, -inf, -inf}));
  const Var labels = integers(graph, {2}, {0, -100});
  const Var loss = softmax_cross_entropy(logits, labels, {.ignore_index = -100});
  check_close(run(loss), {}, {ln2});
  check_close(run(grad(loss, logits)), {2, 2}, {-0.5, 0.5, 0, 0});

  const Var weights = graph.constant(tensor({2}, {3, 3}));
  const Var smooth = softmax_cross_entropy(
      logits, labels, {.weights = weights, .ignore_index = -100, .label_smoothing = 0.5});
  check_close(run(smooth), {}, {ln2});
  check_close(run(grad(smooth, logits)), {2, 2}, {-0.25, 0.25, 0, 0});
}

TEST_CASE("the mean loss of nothing is 0") {
  Graph graph;
  const Var logits = graph.parameter("logits", tensor({1, 2}, {1, 2}));
  const Var loss = softmax_cross_entropy(logits, integers(graph, {1}, {1}), {.ignore_index = 1});
  check_close(run(loss), {}, {0});
  check_close(run(grad(loss, logits)), {1, 2}, {0, 0});
  const Var empty = graph.constant(tensor({0}, {}));
  check_close(run(mse_loss(empty, empty)), {}, {0});
}

TEST_CASE("a label out of range is an error that gives the value and the row") {
  Graph graph;
  const Var logits = graph.parameter("logits", Tensor(float32, {3, 10}));
  const Var labels = graph.input("labels", int32, {3});
  const Var loss = softmax_cross_entropy(logits, labels).named("loss");
  const Var output = GENERATE(false, true) ? grad(loss, logits) : loss;
  Interpreter interpreter(graph);
  CHECK_THROWS_WITH(interpreter.run(output, {{labels, tensor({3}, {9, 0, 10}, int32)}}),
                    mentions("\"loss\"") && mentions("label 10 in row 2") && mentions("0 to 9"));
  CHECK_THROWS_WITH(interpreter.run(output, {{labels, tensor({3}, {9, -1, 0}, int32)}}),
                    mentions("label -1 in row 1"));
  check_close(interpreter.run(loss, {{labels, tensor({3}, {9, 0, 1}, int32)}}), {}, {std::log(10)});
}

TEST_CASE("an outcome that neither side allows costs nothing") {
  Graph graph;
  const Var logits = graph.parameter("logits", tensor({3}, {0, 0, -inf}));
  const Var target = graph.parameter("target", tensor({3}, {1, 0, 0}));
  const Var entropy = softmax_cross_entropy(logits, target);
  const Var divergence =
      kl_div_loss(log_softmax(logits), target, {.reduction = LossReduction::sum});
  for (const Var loss : {entropy, divergence}) {
    check_close(run(loss), {}, {ln2});
    check_close(run(grad(loss, logits)), {3}, {-0.5, 0.5, 0});
  }
  check_close(run(grad(entropy, target)), {3}, {ln2, ln2, 0});
  check_close(run(grad(divergence, target)), {3}, {1 + ln2, 0, 0});
}

TEST_CASE("binary cross-entropy is exact for certain predictions") {
  Graph graph;
  const Var logits = graph.parameter("logits", tensor({4}, {inf, -inf, -1e30, 0}));
  const Var target = graph.constant(tensor({4}, {1, 0, 1, 1}));
  const Var loss = sigmoid_cross_entropy(logits, target, {.reduction = none});
  check_close(run(loss), {4}, {0, 0, 1e30, ln2});
  check_close(run(grad(loss, logits)), {4}, {0, 0, -1, -0.5});
  check_close(run(log_loss(target, target, {.epsilon = 0})), {}, {0});
}

TEST_CASE("a mean in float16 has room for its sum and its count") {
  Graph graph;
  const Var prediction = graph.parameter("prediction", Tensor::full(float16, {1 << 17}, 2));
  const Var loss = mse_loss(prediction, zeros_like(prediction));
  CHECK(run(loss).item() == 4);
  CHECK(run(max(grad(loss, prediction))).item() == 0x1p-15);
}

TEST_CASE("a prediction and a target that would broadcast are refused, symbolic or not") {
  Graph graph;
  const Var a = graph.input("a", float32, {"n"});
  const Var b = graph.input("b", float32, {"m"});
  CHECK_THROWS_WITH(mse_loss(unsqueeze(a, 1), a), mentions("must have shape [n, 1]"));
  const Var loss = mse_loss(a, b);
  const Feeds feeds = {{a, tensor({2}, {1, 2})}, {b, tensor({1}, {1})}};
  CHECK_THROWS_WITH(Interpreter(graph).run(loss, feeds), mentions("must have shape [2]"));
}

TEST_CASE("CTC adds up every way to spell the labels, and ignores the padding") {
  Graph graph;
  // Two even frames spell "a" as "aa", "a-" or "-a".
  const Var logits = graph.parameter("logits", tensor({3, 1, 2}, {0, 0, 0, 0, std::nan(""), inf}));
  const Var loss = ctc_loss(logits, integers(graph, {1, 2}, {0, -7}),
                            {.input_lengths = integers(graph, {1}, {2}),
                             .label_lengths = integers(graph, {1}, {1}),
                             .blank = 1});
  check_close(run(loss), {}, {-std::log(0.75)});
  check_close(run(grad(loss, logits)), {3, 1, 2}, {-1.0 / 6, 1.0 / 6, -1.0 / 6, 1.0 / 6, 0, 0});
}

TEST_CASE("CTC labels that cannot fit cost infinity, and have zero derivatives") {
  Graph graph;
  const Var logits = graph.parameter("logits", tensor({2, 1, 2}, {1, 2, 3, 5}));
  const Var labels = integers(graph, {1, 2}, {1, 1});
  const Var loss = ctc_loss(logits, labels, {.reduction = none});
  check_close(run(loss), {1}, {inf});
  check_close(run(ctc_loss(logits, labels, {.zero_infinity = true})), {}, {0});
  const Var gradient = grad(loss, logits);
  CHECK(numbers(gradient) == Numbers(4, 0));
  CHECK(numbers(grad(gradient * logits, logits)) == Numbers(4, 0));
}

TEST_CASE("CTC does not underflow on a long sequence") {
  Graph graph;
  // One label takes any run of frames, of which there are n (n + 1) / 2.
  const Var loss = ctc_loss(graph.parameter("logits", Tensor(float32, {400, 1, 2})),
                            integers(graph, {1, 1}, {1}));
  check_close(run(loss), {}, {400 * ln2 - std::log(200 * 401)}, 1e-5);
}

TEST_CASE("CTC refuses labels and lengths that are out of range") {
  Graph graph;
  const Var logits = graph.parameter("logits", Tensor(float32, {3, 2, 4}));
  const Var labels = graph.input("labels", int64, {2, 1});
  const Var frames = graph.input("frames", int64, {2});
  const Var counts = graph.input("counts", int64, {2});
  const Var loss = ctc_loss(logits, labels, {.input_lengths = frames, .label_lengths = counts});
  const auto with_second_row = [&](double label, double frame_count, double label_count) {
    return Interpreter(graph).run(loss, {{labels, tensor({2, 1}, {1, label}, int64)},
                                         {frames, tensor({2}, {3, frame_count}, int64)},
                                         {counts, tensor({2}, {1, label_count}, int64)}});
  };
  CHECK_THROWS_WITH(with_second_row(4, 3, 1), mentions("label 4 in row 1"));
  CHECK_THROWS_WITH(with_second_row(0, 3, 1), mentions("not the blank, 0"));
  CHECK_THROWS_WITH(with_second_row(1, 4, 1), mentions("input_lengths[1] is 4"));
  CHECK_THROWS_WITH(with_second_row(1, 3, 2), mentions("label_lengths[1] is 2"));
}

TEST_CASE("losses take their options") {
  Graph graph;
  const Var a = graph.constant(tensor({1, 2}, {1, -2}));
  const Var b = graph.constant(tensor({1, 2}, {2, 1}));
  const Var zeros = zeros_like(a);
  const auto check = [](Var loss, const Numbers& expected) {
    check_close(run(loss), {1, 2}, expected);
  };
  check(mse_loss(a, b, {none}), {1, 9});
  check(l1_loss(a, b, {none}), {1, 3});
  check(hinge_loss(a, b, {none}), {0, 3});
  check(huber_loss(a, b, {.reduction = none, .delta = 2}), {0.5, 4});
  check(log_loss(zeros, ones_like(a), {.reduction = none, .epsilon = 0.5}), {ln2, ln2});
  check(kl_div_loss(a, zeros, {.reduction = none, .log_target = true}), {-1, 2});
  check(
      poisson_loss(zeros, b, {.reduction = none, .log_input = false, .full = true, .epsilon = 0.5}),
      {2.0381008, ln2});
  check(sigmoid_cross_entropy(
            zeros, zeros,
            {.reduction = none, .weights = a, .positive_weights = b, .label_smoothing = 0.5}),
        {1.25 * ln2, -2 * ln2});
  check_close(run(cosine_loss(a, b, {.reduction = none, .axis = 0, .epsilon = 2})), {2},
              {0.5, 1.5});

  const Var labels = integers(graph, {2}, {7, 0});
  const Var weights = graph.constant(tensor({1}, {3}));
  check_close(run(nll_loss(a, labels,
                           {.reduction = none, .axis = 0, .weights = weights, .ignore_index = 7})),
              {2}, {0, 6});
  check_close(run(softmax_cross_entropy(a, b, {.reduction = none, .axis = 0})), {2}, {0, 0});
}

}  // namespace pullback::testing::loss_test
