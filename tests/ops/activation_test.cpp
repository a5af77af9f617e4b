#include <cmath>
#include <limits>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace pullback::testing::activation_test {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

std::vector<Var> like_relu_far_out(Var x) {
  return {softplus(x), -log_sigmoid(-x), gelu(x),      gelu(x, {GeluApproximation::tanh}),
          silu(x),     mish(x),          hard_swish(x)};
}

TEST_CASE("smooth activations have their own derivatives at 0") {
  Graph graph;
  const Var x = graph.parameter("x", tensor({}, {0}));
  check_close(run(grad(log_sigmoid(x), x)), {}, {0.5});
  check_close(run(grad(grad(log_sigmoid(x), x), x)), {}, {-0.25});
  check_close(run(grad(grad(softplus(x, 2), x), x)), {}, {0.5});
  check_close(run(grad(softsign(x), x)), {}, {1});
  check_close(run(grad(celu(x, 3), x)), {}, {1});
  check_close(run(grad(mish(x), x)), {}, {0.6});
}

TEST_CASE("activations and their gradients do not overflow on the way") {
  const DType dtype = GENERATE(float16, float32, float64);
  const double far = dtype == float16 ? 6e4 : dtype == float32 ? 3e38 : 1e308;
  Graph graph;
  const Var x = graph.parameter("x", tensor({2}, {-far, far}, dtype));
  for (const Var y : like_relu_far_out(x)) {
    CAPTURE(y);
    check_close(run(y), {2}, {0, far});
    check_close(run(grad(y, x)), {2}, {0, 1});
  }
  check_close(run(elu(x, 2)), {2}, {-2, far});
  check_close(run(grad(elu(x), x)), {2}, {0, 1});
  check_close(run(softsign(x)), {2}, {-1, 1});
  check_close(run(grad(softsign(x), x)), {2}, {0, 0});
}

TEST_CASE("log_sigmoid and softplus keep their tiny tails") {
  Graph graph;
  const Var x = graph.constant(tensor({}, {50}));
  CHECK(run(log_sigmoid(x)).item() / std::exp(-50) == Approx(-1));
  CHECK(run(softplus(-x)).item() / std::exp(-50) == Approx(1));
}

TEST_CASE("every activation keeps NaN") {
  Graph graph;
  const Var x = graph.constant(tensor({1}, {nan}));
  std::vector<Var> all = like_relu_far_out(x);
  all.insert(all.end(),
             {sigmoid(x), softsign(x), leaky_relu(x), prelu(x, ones_like(x)), thresholded_relu(x),
              elu(x), celu(x), selu(x), hard_tanh(x), relu6(x), hard_sigmoid(x), shrink(x),
              soft_shrink(x), tanh_shrink(x), softmax(x), log_softmax(x)});
  for (const Var y : all) {
    CAPTURE(y);
    check_close(run(y), {1}, {nan});
  }
}

TEST_CASE("activations take their options") {
  Graph graph;
  const Var x = graph.constant(tensor({1, 2, 2}, {-2, -1, 0.5, 2}));
  const auto check = [](Var y, const Numbers& expected) {
    check_close(run(y), {1, 2, 2}, expected);
  };
  check(leaky_relu(x, 0.5), {-1, -0.5, 0.5, 2});
  check(prelu(x, graph.constant(tensor({2}, {3, 5})), {Layout::NHWC}), {-6, -5, 0.5, 2});
  check(thresholded_relu(x, -1.5), {0, -1, 0.5, 2});
  check(selu(x, {.alpha = 0, .gamma = 2}), {0, 0, 1, 4});
  check(hard_tanh(x, {.low = -1.5, .high = 0}), {-1.5, -1, 0, 0});
  check(hard_sigmoid(x, {.alpha = 0.5, .beta = 0.625}), {0, 0.125, 0.875, 1});
  check(shrink(x, {.threshold = 1, .bias = 0.25}), {-1.75, 0, 0, 1.75});
  check(soft_shrink(x, 0.75), {-1.25, -0.25, 0, 1.25});
  check(softmax(x, 0), {1, 1, 1, 1});
  check(log_softmax(x, 0), {0, 0, 0, 0});
  check(hardmax(x, 1), {0, 0, 1, 1});
  check_close(run(glu(x, 1)), {1, 1, 2}, {-1.2449187, -0.8807971});
}

TEST_CASE("softmax gives a logit of -infinity neither weight nor gradient") {
  Graph graph;
  const Var x = graph.parameter("x", tensor({3}, {1000, -inf, 1000}));
  const Var seed = graph.constant(tensor({3}, {1, 0, 0}));
  check_close(run(softmax(x)), {3}, {0.5, 0, 0.5});
  check_close(run(grad(softmax(x), x, seed)), {3}, {0.25, 0, -0.25});
  check_close(run(grad(log_softmax(x), x, seed)), {3}, {0.5, 0, -0.5});
}

}  // namespace pullback::testing::activation_test
