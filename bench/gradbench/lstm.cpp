// The loss of a stack of LSTM layers with diagonal weights, which predicts each next character.
#include "entry.hpp"

namespace pullback::gradbench {
namespace {

// Weights and biases are [4, width], for the forget, input and output gates and the change. The two
// gates that read the layer's input are computed for all steps at once.
Var diagonal_layer(Var inputs, Var weights, Var biases, Var hidden, Var cell) {
  const Vars w = unstack(weights), b = unstack(biases);
  const Var forget = sigmoid(inputs * w[0] + b[0]);
  const Var output = sigmoid(inputs * w[2] + b[2]);
  const auto step = [&](const Vars& state, const Vars& gates) {
    const Var change = sigmoid(state[0] * w[1] + b[1]) * tanh(state[0] * w[3] + b[3]);
    const Var next_cell = state[1] * gates[0] + change;
    const Var next_hidden = gates[1] * tanh(next_cell);
    return ScanResult{{next_hidden, next_cell}, {next_hidden}};
  };
  return scan({hidden, cell}, {forget, output}, step).outputs[0];
}

}  // namespace

Entry lstm_entry(Problem& problem) {
  const Var main = problem.feed("/main_params"), extra = problem.feed("/extra_params");
  const Var state = problem.feed("/state"), sequence = problem.feed("/sequence");
  const Vars layers = unstack(reshape(main, {main.dim(0), 4, -1}));
  Var x = sequence[Slice({}, -1)] * extra[0];
  for (std::size_t i = 0; i < layers.size(); i += 2)
    x = diagonal_layer(x, layers[i], layers[i + 1], state[i], state[i + 1]);
  const Var logits = x * extra[1] + extra[2];
  const Var normalizer = log(sum(exp(logits), {.axes = 1, .keepdims = true}) + 2);
  const Var loss = -mean(sequence[Slice(1, {})] * (logits - normalizer));
  if (problem.function == "objective") return {{loss}};
  const Vars by = grad(loss, {main, extra});
  return {{concat({reshape(by[0], {-1}), reshape(by[1], {-1})})}};
}

}  // namespace pullback::gradbench
