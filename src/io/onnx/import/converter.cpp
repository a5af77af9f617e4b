#include "io/onnx/import/converter.hpp"

namespace pullback::onnx {

const Converter* find_converter(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, Converter> rows;
    for (const auto topic : {
             activation_converters,
             control_converters,
             elementwise_converters,
             indexing_converters,
             normalization_converters,
             product_converters,
             reduction_converters,
             shape_converters,
             window_converters,
         }) {
      for (const Converter& row : topic()) rows.emplace(row.name, row);
    }
    return rows;
  }();
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace pullback::onnx
