#include "io/onnx/import/converter.hpp"

namespace pullback::onnx {

const Converter* find_converter(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, Converter> rows;
    for (const auto topic : {
             activation_converters,
             attention_converters,
             box_converters,
             control_converters,
             elementwise_converters,
             indexing_converters,
             loop_converters,
             loss_converters,
             ngram_converters,
             normalization_converters,
             product_converters,
             qlinear_converters,
             quantization_converters,
             random_converters,
             recurrent_converters,
             reduction_converters,
             resampling_converters,
             sequence_converters,
             shape_converters,
             signal_converters,
             window_converters,
             classical_converters,
             fused_attention_converters,
             fused_layer_converters,
         }) {
      for (const Converter& row : topic()) rows.emplace(row.name, row);
    }
    return rows;
  }();
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace pullback::onnx
