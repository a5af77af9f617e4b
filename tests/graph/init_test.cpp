#include <algorithm>
#include <cmath>

#include "pullback/pullback.hpp"
#include "support/run.hpp"

using namespace pullback;
using namespace pullback::testing;

namespace {

// fan_in = 30 * 3 * 5 = 450 and fan_out = 80 * 3 * 5 = 1200.
const Ints oihw = {80, 30, 3, 5};

Numbers drawn(const Initializer& initializer, const Ints& shape = oihw) {
  return initialize(initializer, float64, shape, 7, "w").to_vector<double>();
}

double deviation(const Numbers& values, double mean = 0) {
  double total = 0;
  for (const double value : values) total += (value - mean) * (value - mean);
  return std::sqrt(total / static_cast<double>(values.size()));
}

// Kaiming weights are the standard normal draws, scaled.
double kaiming_deviation(const init::KaimingOptions& options, const Ints& shape = oihw) {
  return drawn(init::kaiming_normal(options), shape)[0] / drawn(init::normal(), shape)[0];
}

}  // namespace

TEST_CASE("Kaiming's deviation is the gain over the root of the fan") {
  using enum init::Nonlinearity;
  CHECK(kaiming_deviation({}) == Approx(std::sqrt(2.0 / 450)));
  CHECK(kaiming_deviation({.mode = init::Fan::fan_out}) == Approx(std::sqrt(2.0 / 1200)));
  CHECK(kaiming_deviation({.nonlinearity = linear}) == Approx(std::sqrt(1.0 / 450)));
  CHECK(kaiming_deviation({.nonlinearity = sigmoid}) == Approx(std::sqrt(1.0 / 450)));
  CHECK(kaiming_deviation({.nonlinearity = tanh}) == Approx(5.0 / 3 / std::sqrt(450)));
  CHECK(kaiming_deviation({.a = 0.5, .nonlinearity = leaky_relu}) == Approx(std::sqrt(1.6 / 450)));
  CHECK(kaiming_deviation({.layout = Layout::NHWC}, {80, 3, 5, 30}) ==
        Approx(std::sqrt(2.0 / 450)));
  CHECK(kaiming_deviation({}, {10, 50}) == Approx(std::sqrt(2.0 / 50)));
  CHECK(kaiming_deviation({.transposed = true}, {10, 50}) == Approx(std::sqrt(2.0 / 10)));
}

TEST_CASE("initialisers draw from the distributions that they name") {
  CHECK(deviation(drawn(init::normal({.mean = 3, .std = 2})), 3) == Approx(2).epsilon(0.02));
  CHECK(deviation(drawn(init::xavier_normal({.gain = 2}))) ==
        Approx(2 * std::sqrt(2.0 / 1650)).epsilon(0.02));
  const auto check_bounds = [](const Initializer& initializer, double low, double high) {
    const auto [least, most] = std::ranges::minmax(drawn(initializer));
    CHECK((low <= least && least < low + (high - low) / 1000));
    CHECK((high - (high - low) / 1000 < most && most <= high));
  };
  check_bounds(init::uniform({.low = -1, .high = 3}), -1, 3);
  check_bounds(init::kaiming_uniform(), -std::sqrt(6.0 / 450), std::sqrt(6.0 / 450));
  check_bounds(init::xavier_uniform(), -std::sqrt(6.0 / 1650), std::sqrt(6.0 / 1650));
  CHECK(drawn(init::constant(1.5), {2}) == Numbers{1.5, 1.5});
}

TEST_CASE("NHWC weights are exactly the NCHW weights of that name and seed, permuted") {
  const std::string kind = GENERATE("kaiming_normal", "kaiming_uniform", "xavier_normal",
                                    "xavier_uniform", "normal", "uniform");
  Graph first({.seed = 3});
  Graph second({.seed = 3});
  const Var nchw = first.parameter("w", float32, {4, 3, 2, 5}, {kind, {}});
  second.parameter("other", float32, {2, 2}, {kind, {}});
  const Var nhwc = second.parameter("w", float32, {4, 2, 5, 3}, {kind, {{"layout", Layout::NHWC}}});
  CHECK(run(permute(nchw, {0, 2, 3, 1})) == nhwc.value());
  CHECK_FALSE(initialize({kind, {}}, float32, {4, 3, 2, 5}, 4, "w") == nchw.value());
  CHECK_FALSE(initialize({kind, {}}, float32, {4, 3, 2, 5}, 3, "v") == nchw.value());
}

TEST_CASE("a bad initialiser is an error that names the variable") {
  Graph graph;
  CHECK_THROWS_WITH(graph.parameter("b", float32, {4}, init::kaiming_normal()),
                    mentions("parameter \"b\": kaiming_normal: shape [4]"));
  CHECK_THROWS_WITH(graph.parameter("w", float32, {4}, {"kaiming_norml", {}}),
                    mentions("Did you mean \"kaiming_normal\"?"));
  CHECK_THROWS_WITH(graph.parameter("w", float32, {4, 4}, {"normal", {{"layout", "CHWN"}}}),
                    mentions("unknown layout"));
  CHECK_THROWS_WITH(graph.state("s", int32, {4}, init::normal()), mentions("floating-point"));
  CHECK(graph.variables().empty());
}
