#include <cmath>
#include <numbers>

#include "transformer/trial.hpp"

namespace pullback::testing::patterns_test {

// The ops that are left of y, after a check that values and gradients have stayed the same.
std::string recognized(Trial& trial, Var y, const std::vector<Var>& xs) {
  trial.graph.set_outputs({y});
  Graph simple = simplify(trial.graph);
  std::string names;
  for (const Node& node : simple.nodes()) names += (names.empty() ? "" : " ") + node.op().name;
  CAPTURE(names);
  trial.check_same(Trial::with_gradients(simple.outputs()[0], xs), Trial::with_gradients(y, xs));
  return names;
}

TEST_CASE("GELU and SiLU are recognised however they are bracketed, and nothing like them is") {
  Trial trial(GENERATE(float32, float64));
  const Var x = trial.floats({3, 5}, {"batch", 5});
  const Var other = trial.floats({3, 5}, {"batch", 5});
  const auto ops = [&](Var y) { return recognized(trial, y, {x}); };
  constexpr double root = std::numbers::sqrt2;
  const double slope = std::sqrt(2 / std::numbers::pi);
  CHECK(ops(x * (erf(x / root) + 1) * 0.5) == "gelu");
  CHECK(ops(0.5 * x * (1 + erf(x * (1 / root)))) == "gelu");
  CHECK(ops(x * (0.5 * (1 + erf(x / root)))) == "gelu");
  CHECK(ops(x * 0.5 * (tanh((x + pow(x, 3) * 0.044715) * slope) + 1)) == "gelu");
  CHECK(ops(x * 0.5 * (1 + tanh(x * slope * (1 + 0.044715 * x * x)))) == "gelu");
  CHECK(ops(sigmoid(x) * x) == "silu");
  for (const Var y : {x * (erf(x / 1.4142) + 1) * 0.5, x * (erf(x / root) + 1) * 0.6,
                      x * (erf(other / root) + 1) * 0.5, x * (erf(root / x) + 1) * 0.5,
                      x * 0.5 * (tanh(x * slope) + 1), sigmoid(other) * x}) {
    CHECK_THAT(ops(y), !mentions("lu"));
  }
}

TEST_CASE("normalisations are recognised with their scale and bias, over the right axes") {
  Trial trial;
  const Var x = trial.floats({3, 3, 3}, {"batch", 3, 3});
  const Var g = trial.floats({3});
  const Var column = trial.floats({3, 1});
  const auto ops = [&](Var y) { return recognized(trial, y, {x, g, column}); };
  const auto standardized = [&](const Ints& center, const Ints& spread) {
    const Var d = x - mean(x, {center, true});
    return d / sqrt(mean(pow(d, 2), {spread, true}) + 0.1);
  };
  const Var power = mean(x * x, {-1, true});
  CHECK(ops(standardized({-1}, {2}) * g + g) == "layer_norm");
  CHECK(ops(standardized({1, 2}, {-1, -2})) == "layer_norm");
  CHECK(ops(g * (x * reciprocal(sqrt(power + 0.1)))) == "rms_norm");
  CHECK(ops(rsqrt(0.1 + power) * x) == "rms_norm");
  CHECK(ops(x * pow(power + 0.1, -0.5)) == "rms_norm");
  CHECK(ops(x / pow(power + 0.1, 0.5)) == "rms_norm");
  CHECK_THAT(ops(standardized({1}, {1}) * column + column), mentions("layer_norm permute"));
  CHECK(ops(standardized({1}, {2})) == "mean sub rms_norm");
  CHECK(ops(standardized({2}, {2}) * column) == "layer_norm mul");
  CHECK(ops((standardized({2}, {2}) + g) * g) == "layer_norm mul");
  const Var shared = standardized({2}, {2});
  CHECK(ops(shared * g - shared) == "layer_norm mul sub");
  for (const Var y : {standardized({0, 2}, {0, 2}), x / sqrt(mean(x * x, {-1}) + 0.1),
                      x / (sqrt(power) + 0.1), sqrt(power + 0.1) / x, g / sqrt(power + 0.1)}) {
    CHECK_THAT(ops(y), !mentions("norm"));
  }
}

struct Heads : Trial {
  Var heads(Var x, const Ints& perm) { return permute(reshape(x, {"batch", "time", 2, 2}), perm); }
  std::string ops(Var y) { return recognized(*this, y, {x_q, x_k, x_v}); }

  Var x_q = floats({2, 3, 4}, {"batch", "time", 4});
  Var x_k = floats({2, 3, 4}, {"batch", "time", 4});
  Var x_v = floats({2, 3, 4}, {"batch", "time", 4});
  Var q = heads(x_q, {0, 2, 1, 3});
  Var k = heads(x_k, {0, 2, 3, 1});
  Var v = heads(x_v, {0, 2, 1, 3});
  Var scores = matmul(q, k);
};

TEST_CASE("attention is recognised with its scales and masks wherever exporters put them") {
  Heads t;
  const Var visible = t.fed(tensor({3, 3}, {1, 0, 1, 0, 0, 0, 1, 1, 0}, boolean), {"time", "time"});
  const Var bias = t.floats({2, 1, 1, 3}, {"examples", 1, 1, "keys"});
  const Var wider = t.floats({2, 1, 1, 3, 3});
  for (const Var scores :
       {t.scores / 1.5 + bias, matmul(t.q * 0.7, t.k * 0.7), wider + t.scores,
        matmul(t.heads(t.x_q * -0.5, {0, 2, 3, 1}), t.v, {true, true}),
        where(visible, t.scores * 0.5, -1e4) + bias, where(visible, -3.4e38, t.scores),
        t.scores + where(visible, 0, -3.4e38)}) {
    const Var y = matmul(softmax(scores), t.v);
    CAPTURE(scores);
    CHECK_THAT(t.ops(y), mentions("attend") && !mentions("mul"));
  }
  const Var weights = softmax(t.scores);
  CHECK_THAT(t.ops(matmul(identity(weights), t.v)), mentions("attend"));
  for (const Var y :
       {matmul(softmax(t.scores, 2), t.v), matmul(weights, t.v, {.transpose_a = true}),
        matmul(softmax((t.scores + bias) * 2), t.v), matmul(weights, t.v) + sum(weights)}) {
    CHECK_THAT(t.ops(y), !mentions("attend"));
  }
}

TEST_CASE("recognised attention treats fully masked rows and NaN as its source does") {
  Trial trial;
  const Var q = trial.fed(tensor({4, 1}, {0, 0, nan, 0}));
  const Var k = trial.fed(tensor({1, 2}, {1, 2}));
  const Var v = trial.fed(tensor({2, 1}, {1, 3}));
  const Var mask = trial.fed(tensor({4, 2}, {0, -inf, -inf, -inf, 0, 0, -3e38, -3e38}));
  const auto weights = [&] { return softmax(matmul(q, k) + mask); };
  const Var plain = matmul(weights(), v);
  const Var p = weights();
  const Var cleared = matmul(where(is_nan(p), 0, p), v);
  CHECK(trial.calls({plain}) == "tiled_attention");
  CHECK(trial.calls({cleared}) == "tiled_attention");
  check_close(trial.run({plain})[0], {4, 1}, {1, nan, nan, 2});
  check_close(trial.run({cleared})[0], {4, 1}, {1, 0, 0, 2});
}

TEST_CASE("torch.nn.MultiheadAttention's export trains without a copy") {
  Trial trial;
  const Var packed = trial.floats({5, 3, 24}, {"time", "batch", 24});
  const Var parts =
      squeeze(permute(reshape(packed, {1, "time", "batch", 3, 8}), {3, 1, 2, 0, 4}), 3);
  const auto heads = [&](std::int64_t index) {
    const Var part = gather(parts, trial.graph.constant(Tensor::scalar(index)));
    return reshape(swap_axes(reshape(part, {"time", "2*batch", 4}), 0, 1), {"batch", 2, "time", 4});
  };
  const Var q = heads(0);
  const Var k =
      reshape(swap_axes(reshape(heads(1), {"2*batch", "time", 4}), 1, 2), {"batch", 2, 4, "time"});
  const Var y = permute(matmul(softmax(matmul(q * 0.7, k * 0.7)), heads(-1)), {2, 0, 1, 3});
  CHECK_THAT(recognized(trial, y, {packed}), mentions("attend"));
  Graph simple = simplify(trial.graph);
  CHECK(trial.calls(Trial::with_gradients(simple.outputs()[0], {packed})) ==
        "tiled_attention tiled_attention_backward");
}

}  // namespace pullback::testing::patterns_test
