#include <algorithm>
#include <cmath>
#include <random>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

namespace winograd_tests {

using namespace pullback;
using namespace pullback::testing;

Tensor normal_values(const Ints& shape, double mean, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal(mean);
  Numbers values(element_count(to_shape(shape)).value());
  for (double& value : values) value = normal(random);
  return tensor(shape, values);
}

struct Outcome {
  /// The ops that ran, each followed by a space.
  std::string calls;
  std::vector<Tensor> results;
};

Outcome observe(const std::vector<Var>& outputs, const Feeds& feeds, bool optimize) {
  Outcome outcome;
  const auto observer = [&](const KernelCall& call, auto /*time*/) {
    outcome.calls += call.op + " ";
  };
  outcome.results = Interpreter(outputs[0].graph(),
                                {.optimize = optimize, .poison_memory = true, .observer = observer})
                        .run(outputs, feeds);
  return outcome;
}

/// y, dx and dw of a layer with zero-mean weights and cotangents, on square images with that mean.
Outcome run_passes(std::int64_t side, std::int64_t channels, double mean, DType dtype,
                   bool optimize) {
  Graph graph;
  Feeds feeds;
  const auto input = [&](const char* name, const Ints& shape, double centre) {
    const Var variable = graph.input(name, dtype, to_shape(shape));
    feeds.push_back({variable, normal_values(shape, centre, name[0]).cast(dtype)});
    return variable;
  };
  const Var x = input("x", {8, side, side, channels}, mean);
  const Var w = input("w", {channels, 3, 3, channels}, 0);
  const Var dy = input("dy", {8, side, side, channels}, 0);
  const Var y = conv(x, w, {.padding = Padding::same, .layout = Layout::NHWC});
  const Var loss = sum(y * dy);
  return observe({y, grad(loss, x), grad(loss, w)}, feeds, optimize);
}

/// In units of 2^-24 times the root mean square of the exact results.
struct Errors {
  double typical, largest;
};

Errors errors(const Tensor& actual, const Tensor& exact) {
  double squares = 0, squared_errors = 0, largest = 0;
  const float* value = actual.values<float>().data();
  for (const double wanted : exact.values<double>()) {
    const double error = std::abs(*value++ - wanted);
    squares += wanted * wanted;
    squared_errors += error * error;
    largest = std::max(largest, error);
  }
  const auto count = static_cast<double>(exact.values<double>().size());
  return {0x1p24 * std::sqrt(squared_errors / squares),
          0x1p24 * largest / std::sqrt(squares / count)};
}

TEST_CASE("Winograd convolution and its gradients stay within the stated error") {
  const auto [side, channels] = GENERATE(table<std::int64_t, std::int64_t>({{22, 64}, {7, 256}}));
  const double mean = GENERATE(0, 100);
  const Outcome exact = run_passes(side, channels, mean, float64, true);
  const Outcome fast = run_passes(side, channels, mean, float32, true);
  const Outcome plain = run_passes(side, channels, mean, float32, false);
  for (const char* op :
       {"winograd_conv_backward_input", "winograd_conv_backward_weights", "winograd_conv "}) {
    CHECK_THAT(fast.calls, mentions(op));
  }
  CHECK(plain.calls.find("winograd") == std::string::npos);
  CHECK(exact.calls.find("winograd") == std::string::npos);
  for (std::size_t pass = 0; pass < 3; ++pass) {
    const Errors winograd = errors(fast.results[pass], exact.results[pass]);
    const Errors direct = errors(plain.results[pass], exact.results[pass]);
    CAPTURE(side, channels, mean, pass, direct.typical, direct.largest);
    CHECK(winograd.typical < 40);
    CHECK(winograd.largest < 500);
  }
}

TEST_CASE("Winograd convolution takes channels first, uneven pads, a bias and the ops after it") {
  Graph graph;
  const Var x = graph.input("x", float32, {2, 40, 23, 18});
  const Var w = graph.parameter("w", normal_values({52, 40, 3, 3}, 0, 1));
  const Var bias = graph.parameter("bias", normal_values({52}, 0, 2));
  const Var y = relu(conv(x, w, {.bias = bias, .pads = {2, 0, 1, 3}}));
  const Feeds feeds = {{x, normal_values({2, 40, 23, 18}, 0, 3)}};
  const Outcome fast = observe({y}, feeds, true);
  CHECK_THAT(fast.calls, mentions("packed_winograd_conv+relu"));
  CHECK(difference(fast.results[0], observe({y}, feeds, false).results[0], 5e-4).empty());
}

}  // namespace winograd_tests
