#include <cmath>
#include <numbers>

#include "pullback/op_def.hpp"
#include "support/simd_targets.hpp"
#include "transformer/trial.hpp"

namespace pullback::testing::rows_test {

TEST_CASE(
    "row kernels agree with their formulas at any length, with the same bits on any threads") {
  Trial trial(GENERATE(float32, float64));
  const auto [rows, length] =
      GENERATE(table<std::int64_t, std::int64_t>({{19, 10}, {3, 32}, {70, 531}}));
  CAPTURE(trial.dtype, length);
  const Var x = trial.floats({rows, length});
  const Var scale = trial.floats({length});
  const Var bias = trial.floats({length});
  const Var labels = trial.fed(trial.make.integers({rows}, -1, 9));
  const Var below = x - stop_gradient(max(x, {-1, true}));
  const Var sums = sum(exp(below), {-1, true});
  const auto cross_entropy = [&](LossReduction reduction) {
    const Var loss = softmax_cross_entropy(x, labels, {.reduction = reduction, .ignore_index = -1});
    return std::pair(loss, expanded(loss));
  };
  const Var layer = layer_norm(x, scale, bias);
  const Var rms = rms_norm(x, scale);
  for (const auto& pair :
       {std::pair(layer, expanded(layer)), std::pair(rms, expanded(rms)),
        std::pair(softmax(x) * bias, exp(below) / sums * bias),
        std::pair(log_softmax(x) / 8, (below - log(sums)) / 8), cross_entropy(LossReduction::mean),
        cross_entropy(LossReduction::none)}) {
    CAPTURE(pair.first);
    const auto all = Trial::with_gradients(pair.first, {x, scale, bias});
    const auto expected = Trial::with_gradients(pair.second, {x, scale, bias});
    trial.check_same(all, expected);
    CHECK(trial.run(all, {.threads = 5}) == trial.run(all, {.threads = 1}));
  }
}

TEST_CASE("layer norm and cross-entropy take one call in each direction") {
  Trial trial;
  const Var x = trial.floats({4, 10});
  const Var scale = trial.floats({10});
  const Var loss = softmax_cross_entropy(layer_norm(x, scale, trial.floats({10})),
                                         trial.fed(trial.make.integers({4}, 0, 9)));
  CHECK(trial.calls(Trial::with_gradients(loss, {x, scale})) ==
        "layer_norm softmax_cross_entropy softmax_cross_entropy_backward layer_norm_backward");
}

TEST_CASE("layer norm keeps its precision far from zero and over a million elements") {
  Trial trial;
  constexpr std::int64_t length = 1 << 20;
  std::vector<float> values(length, 4e6F);
  for (std::int64_t i = 0; i < length; i += 2) values[i] += 0.25F;
  const Var x = trial.fed(Tensor::from<float>({length}, values));
  check_close(trial.run({narrow(layer_norm(x, {}, {}, {.epsilon = 0}), 0, 0, 2)})[0], {2}, {1, -1});
}

TEST_CASE("cross-entropy is NaN or infinite only where a row that counts makes it so") {
  Trial trial;
  const std::int64_t classes = GENERATE(3, 51);
  Numbers logits(4 * classes, -inf);
  logits[0] = logits[1] = logits[classes] = 1e30;
  logits[3 * classes - 1] = nan;
  logits[2 * classes] = 0;
  const Var x = trial.fed(tensor({4, classes}, logits));
  const Var labels = trial.fed(Sampler::list({0, 1, 0, -1}));
  const Var loss =
      softmax_cross_entropy(x, labels, {.reduction = LossReduction::none, .ignore_index = -1});
  const Tensors results = trial.run({loss, narrow(grad(loss, x), 1, 0, 2)});
  check_close(results[0], {4}, {std::numbers::ln2, inf, nan, 0});
  check_close(results[1], {4, 2}, {-0.5, 0.5, 1, -1, nan, nan, 0, 0});
}

TEST_CASE("GELU, SiLU and their slopes are within their bounds in float32") {
  using Exact = long double (*)(long double);
  struct Case {
    Var y;
    Exact gate;
    // The error relative to y holds from here on; below, it is relative to x.
    double least, most_ulps;
  };
  Trial trial;
  const Var x = trial.fed(trial.make.floats({20'001}, -1, 1).cast(float32));
  const Var at = x * abs(x) * 12.9;
  const Case cases[] = {
      {gelu(at), [](long double t) { return std::erfc(-t / std::sqrt(2.0L)) / 2; }, -13, 8},
      {gelu(at, {GeluApproximation::tanh}),
       [](long double t) {
         return 1 / (1 + std::exp(-std::sqrt(8 / std::numbers::pi_v<long double>) *
                                  (t + 0.044715L * t * t * t)));
       },
       -1, 6},
      {silu(at), [](long double t) { return 1 / (1 + std::exp(-t)); }, -13, 4}};
  for (const Case& each : cases) {
    for_each_simd_target([&] {
      const Tensors results = trial.run({at, each.y, grad(each.y, at)});
      const Numbers t = results[0].to_vector<double>();
      const Numbers y = results[1].to_vector<double>();
      const Numbers slope = results[2].to_vector<double>();
      long double ulps = 0;
      long double slope_error = 0;
      for (std::size_t i = 0; i < t.size(); ++i) {
        const auto f = [&](long double step) { return (t[i] + step) * each.gate(t[i] + step); };
        const int exponent = std::ilogb(t[i] < each.least ? t[i] : f(0));
        ulps = std::max(ulps, std::ldexp(std::abs(y[i] - f(0)), 23 - exponent));
        slope_error = std::max(slope_error, std::abs(slope[i] - (f(1e-5L) - f(-1e-5L)) / 2e-5L));
      }
      CAPTURE(each.y);
      CHECK(ulps <= each.most_ulps);
      CHECK(slope_error <= 3e-7);
    });
  }
}

}  // namespace pullback::testing::rows_test
