// Results that a dtype can hold come out right, however near its limits the way to them is.
#include <cmath>

#include "pullback/pullback.hpp"
#include "support/run.hpp"
#include "support/simd_targets.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace range_of_values_test {

using Function = std::function<Var(Var)>;

// Each element within a tolerance that is relative to it, in the optimised and in the plain plan.
void check_relative(const Function& function, const Tensor& at, const Numbers& expected,
                    double tolerance = 2e-5) {
  Graph graph;
  const Var x = graph.input("x", at.dtype(), to_shape(at.shape()));
  const Var y = function(x);
  for (const bool optimize : {true, false}) {
    for_each_simd_target([&] {
      const Numbers actual =
          Interpreter(graph, {.optimize = optimize}).run(y, {{x, at}}).to_vector<double>();
      CAPTURE(optimize, actual, expected);
      REQUIRE(actual.size() == expected.size());
      for (std::size_t i = 0; i < actual.size(); ++i)
        CHECK(std::abs(actual[i] - expected[i]) <= tolerance * std::abs(expected[i]));
    });
  }
}

Function derivative(const Function& function) {
  return [function](Var x) { return grad(function(x), x); };
}

double logistic_slope(double x) { return std::exp(-x) / std::pow(1 + std::exp(-x), 2); }

TEST_CASE("a saturating function's derivatives keep their relative accuracy") {
  const Tensor far = tensor({3}, {18, -18, 40});
  const double near = logistic_slope(18);
  const double beyond = logistic_slope(40);
  const Function logistic = [](Var x) { return sigmoid(x); };
  check_relative(derivative(logistic), far, {1.523e-8, 1.523e-8, beyond}, 1e-4);
  check_relative(derivative(derivative(logistic)), far, {-near, near, -beyond});
  check_relative([](Var x) { return jvp({sigmoid(x)}, {x}, {Var()})[0]; }, far,
                 {near, near, beyond});
  const Function half_tanh = [](Var x) { return tanh(x / 2); };
  check_relative(derivative(half_tanh), far, {2 * near, 2 * near, 2 * beyond});
  check_relative(derivative(derivative(half_tanh)), far, {-2 * near, 2 * near, -2 * beyond});
  check_relative(derivative(half_tanh), tensor({}, {200}, float64), {2 * logistic_slope(200)});
  check_relative(derivative(derivative([](Var x) { return softplus(x); })), far,
                 {near, near, beyond});
  check_relative(derivative(derivative([](Var x) { return silu(x); })), far,
                 {-16 * near, -16 * near, -38 * beyond});
}

TEST_CASE("a sure softmax keeps its loss and its derivative") {
  const double p = 1 / (1 + std::exp(18.0));
  for (const std::int64_t classes : {2, 70}) {
    Numbers logits(classes, -200);
    logits[0] = 18;
    logits[1] = 0;
    const auto row = [&](double first) {
      Numbers all(classes);
      all[0] = first;
      all[1] = -first;
      return all;
    };
    for (const std::int64_t axis : {1, 0}) {
      CAPTURE(classes, axis);
      // Two equal lines, so that those along axis 0 are not adjacent in memory.
      const auto lines = [&](Var x) { return stack({x, stop_gradient(x)}, 1 - axis); };
      const auto first = [&](Var y) { return narrow(y, axis, 0, 1); };
      const Tensor at = tensor({classes}, logits);
      check_relative(derivative([&](Var x) { return first(softmax(lines(x), axis)); }), at, row(p));
      check_relative(derivative([&](Var x) { return first(log_softmax(lines(x), axis)); }), at,
                     row(p));
      const Function loss = [&](Var x) {
        return softmax_cross_entropy(lines(x), full(x.graph(), int64, {2}, 0), {.axis = axis});
      };
      check_relative(derivative(loss), at, row(-p / 2));
      if (axis == 1) check_relative(loss, at, {p});
    }
  }
}

TEST_CASE("a saturated logsumexp keeps its second derivatives") {
  const double slope = logistic_slope(18);
  check_relative([](Var x) { return hessian(logsumexp(x), x); }, tensor({2}, {18, 0}),
                 {slope, -slope, -slope, slope});
}

TEST_CASE("a saturated recurrent cell keeps its derivative") {
  const auto layer = [](Var x) {
    Graph& graph = x.graph();
    return rnn(x, {full(graph, float32, {1, 1}, 1), full(graph, float32, {1, 1}, 0)}).output;
  };
  check_relative(derivative(layer), tensor({1, 1, 1}, {12}), {4 * logistic_slope(24)});
}

TEST_CASE("a mean does not overflow on the way") {
  for (const auto& [dtype, unit] : {std::pair{float32, 1e38}, {float64, 5e307}}) {
    const auto in_units = [&, dtype = dtype, unit = unit](const Ints& shape, Numbers values) {
      for (double& value : values) value *= unit;
      return tensor(shape, values, dtype);
    };
    const Tensor pair = in_units({1, 1, 2}, {3, 1});
    const Numbers middle = {2 * unit};
    check_relative([](Var x) { return mean(x); }, pair, middle);
    check_relative([](Var x) { return mean(x, {0}); }, in_units({2, 2}, {3, -3, 3, -1}),
                   {3 * unit, -2 * unit});
    check_relative([](Var x) { return global_average_pool(x); }, pair, middle);
    check_relative([](Var x) { return average_pool(x, {.kernel = {2}}); }, pair, middle);
    check_relative([](Var x) { return l1_loss(x, zeros_like(x)); }, pair, middle);
    check_relative([](Var x) { return segment_mean(x, full(x.graph(), int64, {2}, 0)); },
                   in_units({2}, {3, 1}), middle);
    check_relative([](Var x) { return stddev(x); }, in_units({3}, {3, -3, -3}),
                   {std::sqrt(8) * unit});
  }
}

TEST_CASE("a variance and a standard deviation neither overflow nor vanish") {
  check_relative([](Var x) { return variance(x); }, tensor({4}, {2e19, -2e19, 0, 0}), {2e38});
  check_relative([](Var x) { return stddev(x); }, tensor({2}, {1e-30, 3e-30}), {1e-30});
  check_relative(derivative([](Var x) { return stddev(x); }), tensor({2}, {1e-30, 3e-30}),
                 {-0.5, 0.5});
}

TEST_CASE("a normalised result does not depend on the size of its input") {
  const auto batch_normalized = [](Var x, double epsilon) {
    const Var one = full(x.graph(), x.dtype(), {1}, 1);
    return batch_norm_training(reshape(x, {3, 1}), one, one * 0, one, one, {.epsilon = epsilon}).y;
  };
  for (const auto& [dtype, size] :
       {std::pair{float32, 1e20}, {float32, 1e30}, {float32, 1e-30}, {float64, 1e200}}) {
    CAPTURE(size);
    const double epsilon = size < 1 ? 0 : 1e-5;
    const Tensor at = tensor({1, 1, 3}, {size, 2 * size, 6 * size}, dtype);
    const Function standardized[] = {
        [&](Var x) { return layer_norm(x, {}, {}, {.epsilon = epsilon}); },
        [&](Var x) { return group_norm(x, {}, {}, {.groups = 1, .epsilon = epsilon}); },
        [&](Var x) { return instance_norm(x, {}, {}, {.epsilon = epsilon}); },
        [&](Var x) { return batch_normalized(x, epsilon); },
    };
    const double gain = std::sqrt(3.0 / 14);
    for (const Function& function : standardized) {
      check_relative(function, at, {-2 * gain, -gain, 3 * gain});
      const double slope = gain / size;
      check_relative(derivative([&](Var x) { return narrow(reshape(function(x), {3}), 0, 0, 1); }),
                     at, {slope * 8 / 21, slope * -10 / 21, slope * 2 / 21});
    }
    const double rms = std::sqrt(41.0 / 3);
    check_relative([&](Var x) { return rms_norm(x, {}, {}, {.epsilon = epsilon}); }, at,
                   {1 / rms, 2 / rms, 6 / rms});
  }
  const Tensor huge = tensor({2}, {3e38, 3e38});
  const Numbers diagonal = {std::sqrt(0.5), std::sqrt(0.5)};
  check_relative([](Var x) { return normalize(x); }, huge, diagonal);
  check_relative([](Var x) { return clip_by_norm(x, 1); }, huge, diagonal);
  check_relative([](Var x) { return cosine_similarity(x, x); }, huge, {1});
  check_relative([](Var x) { return layer_norm(x, {}, {}); }, huge, {0, 0});
  check_relative([](Var x) { return layer_norm(x, {}, {}); }, tensor({3}, {3e38, -3e38, -3e38}),
                 {std::sqrt(2), -std::sqrt(0.5), -std::sqrt(0.5)});
  check_relative([](Var x) { return local_response_norm(x, {.size = 1, .alpha = 1, .beta = 0.5}); },
                 tensor({1, 2}, {1e30, 1}), {1, std::sqrt(0.5)});
}

}  // namespace range_of_values_test
