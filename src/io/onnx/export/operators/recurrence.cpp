// Recurrent layers, where ONNX's are the same. The others expand to scans.
#include "graph/op_names.hpp"
#include "io/onnx/export/exporter.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx::exporting {
namespace {

struct Layer {
  const char* type;
  // For each of ONNX's gates, the position of ours.
  Ints gates;
  std::vector<std::string> activations;
};

// Nothing if the cell has options on which runtimes disagree, or that they lack.
std::optional<std::vector<std::string>> activation_names(const Call& op, const Layer& layer) {
  if (op.has("clip") || (op.is(op::lstm) && (op.flag("input_forget") || op.has("cell_clip"))))
    return {};
  const std::map<std::string, std::string> plain = {
      {"tanh", "Tanh"}, {"sigmoid", "Sigmoid"}, {"relu", "Relu"}};
  std::vector<std::string> names;
  for (int direction = 0; direction < (op.text("direction") == "bidirectional" ? 2 : 1);
       ++direction) {
    for (const std::string& attr : layer.activations) {
      if (!plain.contains(op.text(attr))) return {};
      names.push_back(plain.at(op.text(attr)));
    }
  }
  return names;
}

Results recurrent_layer(const Call& op, const Layer& layer, Attributes attributes = {}) {
  const auto swap_layout = [&](Var x) {
    return op.flag("batch_first") ? permute(x, {1, 0, 2}) : x;
  };
  const Var x = swap_layout(op.input(0));
  const Dim size = op.input(2).dim(-1);
  const auto names = activation_names(op, layer);
  if (!names || !size.is_constant() || x.dtype() == float64 || element_count(x.shape()) * size == 0)
    return {};
  const Dim directions = names->size() / layer.activations.size();
  const std::size_t states = op.outputs().size() - 1;
  const Var lengths = op.input(states == 1 ? 6 : 8);

  // [directions, gates * size, columns...], with the gates in ONNX's order.
  const auto reordered = [&](Var weights, const Ints& gates, const Shape& columns = {}) {
    Shape shape = {directions, size * gates.size()};
    shape.insert(shape.end(), columns.begin(), columns.end());
    if (!weights.exists()) return full(op.graph(), x.dtype(), shape, 0);
    const Var blocks = reshape(weights, {directions, gates.size(), size * element_count(columns)});
    return reshape(gather(blocks, op.list(gates), 1), shape);
  };
  const Shape state_shape = {directions, x.dim(1), size};
  std::vector<Var> inputs = {x, reordered(op.input(1), layer.gates, {x.dim(2)}),
                             reordered(op.input(2), layer.gates, {size}), Var(),
                             lengths.exists() ? cast(lengths, int32) : Var()};
  if (op.input(3).exists() || op.input(4).exists())
    inputs[3] =
        concat({reordered(op.input(3), layer.gates), reordered(op.input(4), layer.gates)}, 1);
  for (std::size_t i = 0; i < states; ++i)
    inputs.push_back(op.input(5 + i).exists() ? reshape(op.input(5 + i), state_shape) : Var());
  if (states == 2 && op.input(7).exists()) inputs.push_back(reordered(op.input(7), {0, 2, 1}));

  attributes.insert({{"hidden_size", size.value()},
                     {"direction", op.text("direction")},
                     {"activations", *names}});
  Types types(1 + states, {x.dtype(), state_shape});
  types[0].shape.insert(types[0].shape.begin(), x.dim(0));
  Results results = op.emit_all(types, layer.type, inputs, attributes);
  const Var steps = directions == 1 ? results[0] : swap_axes(results[0], 1, 2);
  results[0] = swap_layout(reshape(steps, {x.dim(0), x.dim(1), directions * size}));
  for (std::size_t i = 1; i <= states; ++i) {
    // A runtime may clear the state of a row without steps, where ours rests.
    if (const Var start = inputs[4 + i]; start.exists() && lengths.exists())
      results[i] = where(unsqueeze(equal(lengths, 0), 1), start, results[i]);
    results[i] = reshape(results[i], op.output(i).shape());
  }
  return results;
}

Results export_rnn(const Call& op) { return recurrent_layer(op, {"RNN", {0}, {"activation"}}); }

Results export_gru(const Call& op) {
  return recurrent_layer(op, {"GRU", {1, 0, 2}, {"gate_activation", "activation"}},
                         {{"linear_before_reset", op.flag("linear_before_reset")}});
}

Results export_lstm(const Call& op) {
  return recurrent_layer(
      op, {"LSTM", {0, 3, 1, 2}, {"gate_activation", "activation", "output_activation"}});
}

}  // namespace

Exporters recurrence_exporters() {
  return {
      {"gru", export_gru, floats},
      {"lstm", export_lstm, floats},
      {"rnn", export_rnn, floats},
  };
}

}  // namespace pullback::onnx::exporting
