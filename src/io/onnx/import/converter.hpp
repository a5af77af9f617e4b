// The table of ONNX operators. Each topic's rows are in a file of io/onnx/operators/.
#pragma once

#include "io/onnx/import/call.hpp"

namespace pullback::onnx {

struct Converter {
  /// The operator's qualified name.
  std::string_view name;
  /// Builds the node's outputs. Those that it does not want may be none, or left off the end.
  Results (*convert)(Call&) = nullptr;
  /// The oldest opset of its domain for which this is right.
  std::int64_t since = 7;
  /// In place of `convert`, if an output may be a sequence.
  Values (*convert_values)(Call&) = nullptr;

  Values operator()(Call& call) const {
    if (convert == nullptr) return convert_values(call);
    const Results results = convert(call);
    return {results.begin(), results.end()};
  }
};

using Converters = std::vector<Converter>;

Converters activation_converters();
Converters attention_converters();
Converters box_converters();
Converters classical_converters();
Converters control_converters();
Converters elementwise_converters();
Converters fused_attention_converters();
Converters fused_layer_converters();
Converters indexing_converters();
Converters loop_converters();
Converters loss_converters();
Converters ngram_converters();
Converters normalization_converters();
Converters product_converters();
Converters qlinear_converters();
Converters quantization_converters();
Converters random_converters();
Converters recurrent_converters();
Converters reduction_converters();
Converters resampling_converters();
Converters sequence_converters();
Converters shape_converters();
Converters signal_converters();
Converters window_converters();

/// Null if there is none.
const Converter* find_converter(std::string_view name);

/// The converter of an operator that is this function of its only input.
template <Var (*Build)(Var)>
Results direct(Call& call) {
  return {Build(call.input())};
}

}  // namespace pullback::onnx
