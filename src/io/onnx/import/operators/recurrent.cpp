// RNN, GRU and LSTM.
#include <algorithm>

#include "io/onnx/import/converter.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/rnn.hpp"

namespace pullback::onnx {
namespace {

struct CellFunction {
  RnnActivation kind;
  /// Alpha and then beta, as far as the function has them.
  std::vector<double> parameters = {};
  bool operator==(const CellFunction&) const = default;
};

using CellFunctions = std::vector<CellFunction>;

// With the defaults of the operator of that name. Exporters differ in their capitals.
CellFunction cell_function(const std::string& name) {
  using enum RnnActivation;
  const std::pair<std::string, CellFunction> functions[] = {
      {"Relu", {relu}},
      {"Tanh", {tanh}},
      {"Sigmoid", {sigmoid}},
      {"Affine", {affine, {1, 0}}},
      {"LeakyRelu", {leaky_relu, {0.01}}},
      {"ThresholdedRelu", {thresholded_relu, {1}}},
      {"ScaledTanh", {scaled_tanh, {1, 1}}},
      {"HardSigmoid", {hard_sigmoid, {0.2, 0.5}}},
      {"Elu", {elu, {1}}},
      {"Softsign", {softsign}},
      {"Softplus", {softplus}}};
  std::vector<std::string> known;
  for (const auto& [spelling, function] : functions) {
    if (same_word(name, spelling)) return function;
    known.push_back(spelling);
  }
  fail("an activation is \"{}\", but must be {}.", name, list_in_words(known));
}

// The functions of each direction. Each takes the next alpha and beta only if it has them.
std::vector<CellFunctions> cell_functions(Call& call, const CellFunctions& usual,
                                          std::size_t directions) {
  const auto names = call.get<std::vector<std::string>>("activations", std::vector<std::string>());
  const std::vector<double> given[] = {call.numbers("activation_alpha"),
                                       call.numbers("activation_beta")};
  std::vector<CellFunctions> all(directions, usual);
  if (names.empty()) return all;
  // The default of RNN's attribute has two names, whatever the direction.
  if (names.size() != directions * usual.size() && names.size() != 2 * usual.size())
    fail("activations has {} names, but needs {}.", names.size(), directions * usual.size());
  auto name = names.begin();
  std::size_t taken[] = {0, 0};
  for (CellFunctions& functions : all) {
    for (CellFunction& function : functions) {
      function = cell_function(*name++);
      for (std::size_t i = 0; i < function.parameters.size(); ++i) {
        if (taken[i] < given[i].size()) function.parameters[i] = given[i][taken[i]++];
      }
    }
  }
  return all;
}

// Block i of the result's second axis is block order[i] of x's.
Var reorder_gates(Var x, const Ints& order) {
  if (!x.exists() || order.size() == 1) return x;
  const std::vector<Var> gates = split(x, {.parts = std::ssize(order), .axis = 1});
  std::vector<Var> reordered;
  for (const std::int64_t gate : order) reordered.push_back(gates[gate]);
  return concat(reordered, 1);
}

// The operands of our layer, each with a leading axis of directions.
struct LayerOperands {
  RnnWeights weights;
  Var hidden, cell, peephole;
  SequenceOptions sequence;

  LayerOperands one_direction(std::int64_t index) const {
    const auto part = [&](Var both) { return both.exists() ? narrow(both, 0, index, 1) : both; };
    return {{part(weights.input_weight), part(weights.hidden_weight), part(weights.input_bias),
             part(weights.hidden_bias)},
            part(hidden),
            part(cell),
            part(peephole),
            {index == 0 ? RnnDirection::forward : RnnDirection::reverse, sequence.batch_first,
             sequence.lengths}};
  }
};

struct LayerKind {
  /// For each of our gates, its place among ONNX's.
  Ints gates;
  CellFunctions functions;
  /// Gives the output and then the last states.
  Results (*apply)(Call&, const LayerOperands&, const CellFunctions&);
};

Results convert_layer(Call& call, const LayerKind& kind) {
  using enum RnnDirection;
  const SequenceOptions sequence{
      call.choice<RnnDirection>(
          "direction",
          {{"forward", forward}, {"reverse", reverse}, {"bidirectional", bidirectional}}),
      call.flag("layout"), call.optional_input(4)};
  const std::int64_t directions = sequence.direction == bidirectional ? 2 : 1;
  const Var x = call.input();
  const std::optional<std::int64_t> declared = call.find<std::int64_t>("hidden_size");
  const Dim size = declared ? *declared : call.input(2).dim(-1);
  const Dim rows = std::ssize(kind.gates) * size;
  const auto operand = [&](std::size_t index, std::string_view name, const Shape& shape) {
    const Var given = index < 3 ? call.input(index) : call.optional_input(index);
    if (given.exists()) ops::require_shape(given, name, shape);
    return given;
  };
  // With layout 1, ONNX's states have the batch first too.
  const auto swap_state = [&](Var state) {
    return state.exists() && sequence.batch_first ? permute(state, {1, 0, 2}) : state;
  };

  LayerOperands operands{
      .weights = {reorder_gates(operand(1, "W", {directions, rows, x.dim(-1)}), kind.gates),
                  reorder_gates(operand(2, "R", {directions, rows, size}), kind.gates)},
      .hidden = swap_state(call.optional_input(5)),
      .sequence = sequence};
  if (const Var biases = operand(3, "B", {directions, 2 * rows}); biases.exists()) {
    operands.weights.input_bias = reorder_gates(narrow(biases, 1, 0, rows), kind.gates);
    operands.weights.hidden_bias = reorder_gates(narrow(biases, 1, rows, rows), kind.gates);
  }
  if (kind.gates.size() == 4) {
    operands.cell = swap_state(call.optional_input(6));
    operands.peephole = reorder_gates(operand(7, "P", {directions, 3 * size}), {0, 2, 1});
  }

  const std::vector<CellFunctions> functions = cell_functions(call, kind.functions, directions);
  const bool is_one_layer = functions.front() == functions.back();
  Results results =
      kind.apply(call, is_one_layer ? operands : operands.one_direction(0), functions.front());
  if (!is_one_layer) {
    const Results backwards = kind.apply(call, operands.one_direction(1), functions.back());
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = concat({results[i], backwards[i]}, i == 0 ? 2 : 0);
  }
  results[0] = reshape(results[0], {x.dim(0), x.dim(1), directions, size});
  if (!sequence.batch_first) results[0] = permute(results[0], {0, 2, 1, 3});
  std::transform(results.begin() + 1, results.end(), results.begin() + 1, swap_state);
  return results;
}

Results apply_rnn(Call& call, const LayerOperands& layer, const CellFunctions& f) {
  const auto [output, hidden] = rnn(call.input(), layer.weights, layer.hidden, layer.sequence,
                                    {f[0].kind, f[0].parameters, call.find<double>("clip")});
  return {output, hidden};
}

Results apply_gru(Call& call, const LayerOperands& layer, const CellFunctions& f) {
  const auto [output, hidden] = gru(call.input(), layer.weights, layer.hidden, layer.sequence,
                                    {.activation = f[1].kind,
                                     .activation_parameters = f[1].parameters,
                                     .gate_activation = f[0].kind,
                                     .gate_activation_parameters = f[0].parameters,
                                     .clip = call.find<double>("clip"),
                                     .linear_before_reset = call.flag("linear_before_reset")});
  return {output, hidden};
}

Results apply_lstm(Call& call, const LayerOperands& layer, const CellFunctions& f) {
  const std::optional<double> limit = call.find<double>("clip");
  const auto [output, state] =
      lstm(call.input(), layer.weights, {layer.hidden, layer.cell}, layer.sequence,
           {.activation = f[1].kind,
            .activation_parameters = f[1].parameters,
            .gate_activation = f[0].kind,
            .gate_activation_parameters = f[0].parameters,
            .output_activation = f[2].kind,
            .output_activation_parameters = f[2].parameters,
            .clip = limit,
            .clip_output = !limit,
            .input_forget = call.flag("input_forget"),
            .peephole = layer.peephole});
  return {output, state.hidden, state.cell};
}

Results convert_rnn(Call& call) {
  return convert_layer(call, {{0}, {{RnnActivation::tanh}}, apply_rnn});
}

// ONNX's gates are update, reset and candidate.
Results convert_gru(Call& call) {
  using enum RnnActivation;
  return convert_layer(call, {{1, 0, 2}, {{sigmoid}, {tanh}}, apply_gru});
}

// ONNX's gates are input, output, forget and candidate.
Results convert_lstm(Call& call) {
  using enum RnnActivation;
  return convert_layer(call, {{0, 2, 3, 1}, {{sigmoid}, {tanh}, {tanh}}, apply_lstm});
}

}  // namespace

Converters recurrent_converters() {
  return {
      {"GRU", convert_gru},
      {"LSTM", convert_lstm},
      {"RNN", convert_rnn},
  };
}

}  // namespace pullback::onnx
