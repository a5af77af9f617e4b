// Recurrent layers and their single steps, with PyTorch's equations, gate order and defaults.
//
// A layer takes x as [time, batch, features] and a state as [batch, size]. If its weights have a
// leading axis of directions, which a bidirectional layer needs, so do its biases and states, with
// the forward direction first. A cell takes x as [batch, features] and has no such axis. A state
// that is not given starts at zero.
#pragma once

#include "pullback/graph.hpp"

#pragma GCC visibility push(default)
namespace pullback {

/// The rows are in one block of `size` per gate: one block for `rnn`; reset, update and candidate
/// for `gru`; input, forget, candidate and output for `lstm`.
struct RnnWeights {
  /// [gates * size, features] and [gates * size, size].
  Var input_weight, hidden_weight;
  /// [gates * size], or none.
  Var input_bias = {}, hidden_bias = {};
};

/// Which way a layer walks through time.
enum class RnnDirection : std::uint8_t { forward, reverse, bidirectional };

/// How a layer walks over its sequences.
struct SequenceOptions {
  RnnDirection direction = RnnDirection::forward;
  /// x and the output are [batch, time, ...]. States stay as they are.
  bool batch_first = false;
  /// Integers from 0 to time, one per row. Past a row's length x is ignored, the output is zero and
  /// the state rests, so the reverse direction starts at the row's own end. A NaN past a row's
  /// length reaches nothing.
  Var lengths = {};
};

/// A function inside a cell. Its parameters, where not given, are the defaults shown here.
enum class RnnActivation : std::uint8_t {
  tanh,
  sigmoid,
  relu,
  softsign,
  softplus,
  leaky_relu,        ///< {0.01}: the negative slope
  thresholded_relu,  ///< {1}: the threshold
  elu,               ///< {1}: alpha
  hard_sigmoid,      ///< {1/6, 0.5}: alpha * x + beta, limited to [0, 1]
  affine,            ///< {1, 0}: alpha * x + beta
  scaled_tanh,       ///< {1, 1}: alpha * tanh(beta * x)
};

/// Options of `rnn_cell` and `rnn`.
struct RnnOptions {
  RnnActivation activation = RnnActivation::tanh;
  std::vector<double> activation_parameters = {};
  /// Limits what each activation is given to [-clip, clip].
  std::optional<double> clip = {};
};

/// The results of `rnn` and `gru`.
struct RnnResult {
  /// The hidden state of every step, [time, batch, directions * size].
  Var output;
  /// The last state, with which a later call can go on.
  Var hidden;
};

/// h' = activation(W x + b + R h + c), where W, b are the input weight and bias, and R, c the
/// hidden ones.
Var rnn_cell(Var x, const RnnWeights& weights, Var hidden = {}, const RnnOptions& options = {});
/// `rnn_cell` over sequences.
RnnResult rnn(Var x, const RnnWeights& weights, Var hidden = {},
              const SequenceOptions& sequence = {}, const RnnOptions& options = {});

/// Options of `gru_cell` and `gru`.
struct GruOptions {
  /// Of the candidate.
  RnnActivation activation = RnnActivation::tanh;
  std::vector<double> activation_parameters = {};
  RnnActivation gate_activation = RnnActivation::sigmoid;
  std::vector<double> gate_activation_parameters = {};
  /// Limits what each activation is given to [-clip, clip].
  std::optional<double> clip = {};
  /// The candidate sees reset * (R h + c), as in PyTorch, or else R (reset * h) + c, which is the
  /// default of ONNX.
  bool linear_before_reset = true;
};

/// A gated recurrent unit: h' = (1 - update) * candidate + update * h.
Var gru_cell(Var x, const RnnWeights& weights, Var hidden = {}, const GruOptions& options = {});
/// `gru_cell` over sequences.
RnnResult gru(Var x, const RnnWeights& weights, Var hidden = {},
              const SequenceOptions& sequence = {}, const GruOptions& options = {});

/// Options of `lstm_cell` and `lstm`.
struct LstmOptions {
  /// Of the candidate.
  RnnActivation activation = RnnActivation::tanh;
  std::vector<double> activation_parameters = {};
  RnnActivation gate_activation = RnnActivation::sigmoid;
  std::vector<double> gate_activation_parameters = {};
  /// Of the cell state, on its way to the hidden state.
  RnnActivation output_activation = RnnActivation::tanh;
  std::vector<double> output_activation_parameters = {};
  /// Limits what each activation is given to [-clip, clip].
  std::optional<double> clip = {};
  /// Off, `clip` spares the output activation, as it does in ONNX Runtime.
  bool clip_output = true;
  /// The forget gate is 1 - input gate, and its own weights are ignored.
  bool input_forget = false;
  /// [3 * size]: the weights with which the input and forget gates see the old cell state, and the
  /// output gate the new one.
  Var peephole = {};
  /// Limits the new cell state itself, which the next step gets, to [-cell_clip, cell_clip].
  std::optional<double> cell_clip = {};
};

/// What an LSTM carries from step to step.
struct LstmState {
  Var hidden = {}, cell = {};
};

/// The results of `lstm`.
struct LstmResult {
  /// The hidden state of every step, [time, batch, directions * size].
  Var output;
  /// The last state, with which a later call can go on.
  LstmState state;
};

/// Long short-term memory: cell' = forget * cell + input * candidate, h' = output * tanh(cell').
LstmState lstm_cell(Var x, const RnnWeights& weights, const LstmState& state = {},
                    const LstmOptions& options = {});
/// `lstm_cell` over sequences.
LstmResult lstm(Var x, const RnnWeights& weights, const LstmState& state = {},
                const SequenceOptions& sequence = {}, const LstmOptions& options = {});

/// Options of `sru`.
struct SruOptions {
  /// x and the output are [batch, time, features].
  bool batch_first = false;
};

/// The results of `sru`.
struct SruResult {
  /// In the shape of x.
  Var output;
  /// The last state, [batch, features], with which a later call can go on.
  Var cell;
};

/// Simple recurrent units: cell' = forget * cell + (1 - forget) * candidate, and the output is
/// reset * tanh(cell') + (1 - reset) * x. The weight [3 * features, features] has blocks of rows
/// for candidate, forget and reset, and the bias [2 * features] for the two gates.
SruResult sru(Var x, Var weight, Var bias = {}, Var cell = {}, const SruOptions& options = {});

}  // namespace pullback
#pragma GCC visibility pop
