#include "io/onnx/export/exporter.hpp"

namespace pullback::onnx::exporting {

const Exporter* find_exporter(std::string_view op) {
  static const auto table = [] {
    std::unordered_map<std::string_view, Exporter> rows;
    for (const auto topic : {
             activation_exporters,
             control_exporters,
             convolution_exporters,
             elementwise_exporters,
             fourier_exporters,
             function_exporters,
             indexing_exporters,
             integer_exporters,
             linalg_exporters,
             normalization_exporters,
             order_exporters,
             pooling_exporters,
             random_exporters,
             recurrence_exporters,
             reduction_exporters,
             resize_exporters,
             shape_exporters,
             slicing_exporters,
         }) {
      for (const Exporter& row : topic()) rows.emplace(row.op, row);
    }
    return rows;
  }();
  const auto found = table.find(op);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace pullback::onnx::exporting
