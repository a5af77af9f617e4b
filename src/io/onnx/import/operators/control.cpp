// If and Scan.
#include "ops/control/shared/control.hpp"

#include "io/onnx/import/control/bodies.hpp"
#include "io/onnx/import/control/branches.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/settings.hpp"
#include "io/onnx/import/trial.hpp"
#include "ops/kit/op.hpp"

namespace pullback::onnx {
namespace {

// A condition that is known picks its branch now.
Values convert_if(Call& call) {
  // Both must be there, and count as read.
  call.subgraph("then_branch");
  call.subgraph("else_branch");
  if (const std::optional<double> holds = known_number(call.input()))
    return call.add_subgraph(branch_name(*holds != 0));
  try {
    Trial trial(call.import());
    Values results = branch(call.input(), [&] {
      return std::array{add_body(call, "then_branch"), add_body(call, "else_branch")};
    });
    trial.commit();
    return results;
  } catch (const RanksDiffer&) {
    if (call.import().forks < Import::most_forks) throw;
    return only_branch(call, true);
  }
}

// A list with one entry for each of `count` sequences, by default 0.
Ints per_sequence(Call& call, std::string_view name, std::size_t count) {
  Ints list = call.integers(name, Ints(count));
  if (list.size() != count) fail("{} has {} entries for {} sequences.", name, list.size(), count);
  return list;
}

Results scan_sequences(Call& call, const Vars& inputs) {
  const std::size_t count = call.integer("num_scan_inputs");
  const Vars carry = vars_between(inputs, 0, inputs.size() - count);
  Vars sequences = vars_between(inputs, carry.size(), inputs.size());
  const Ints axes = per_sequence(call, "scan_input_axes", count);
  const Ints backwards =
      per_sequence(call, call.opset() < 9 ? "directions" : "scan_input_directions", count);
  for (std::size_t i = 0; i < count; ++i) {
    if (axes[i] != 0) sequences[i] = move_axes(sequences[i], axes[i], 0);
    if (backwards[i] != 0) sequences[i] = reverse(sequences[i], 0);
  }
  auto [last, outputs] = scan(carry, sequences, [&](const Vars& state, const Vars& slices) {
    const Vars results = tensors_of(
        add_body(call, "body", unpack(ops::joined({state, slices}), {}), unpack(state, {})));
    return ScanResult{vars_between(results, 0, state.size()),
                      vars_between(results, state.size(), results.size())};
  });
  const Ints output_axes = per_sequence(call, "scan_output_axes", outputs.size());
  const Ints prepended = per_sequence(call, "scan_output_directions", outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (prepended[i] != 0) outputs[i] = reverse(outputs[i], 0);
    if (output_axes[i] != 0) outputs[i] = move_axes(outputs[i], 0, output_axes[i]);
  }
  return ops::joined({last, outputs});
}

// In opset 8 all inputs and outputs have a batch as their first axis.
Results convert_scan(Call& call) {
  if (call.opset() >= 9) return scan_sequences(call, call.inputs());
  const auto example = [&](const Vars& /*carry*/, const Vars& inputs) {
    return ScanResult{{}, scan_sequences(call, inputs)};
  };
  return scan({}, call.inputs(1), example).outputs;
}

}  // namespace

Converters control_converters() {
  return {
      {.name = "If", .convert_values = convert_if},
      {"Scan", convert_scan},
  };
}

}  // namespace pullback::onnx
