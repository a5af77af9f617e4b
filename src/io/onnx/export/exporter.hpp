// The table of exporters. An op without a row is exported through its expansion.
#pragma once

#include "io/onnx/export/call.hpp"

namespace pullback::onnx::exporting {

/// A set of dtypes, with one bit for each.
using DTypes = std::uint32_t;

constexpr DTypes only(std::same_as<DType> auto... dtypes) {
  return ((1U << static_cast<unsigned>(dtypes)) | ...);
}

inline constexpr DTypes any_dtype = ~0U;
/// For formulas, which must not round at every step.
inline constexpr DTypes wide_floats = only(float32, float64);
inline constexpr DTypes floats = wide_floats | only(float16);
inline constexpr DTypes wide_integers = only(int32, int64);
inline constexpr DTypes integers = wide_integers | only(int8, int16, uint8, uint16, uint32, uint64);

struct Exporter {
  std::string_view op;
  /// What takes the node's place, or nothing to leave it to its expansion. It throws the reason if
  /// ONNX cannot express the node.
  Results (*build)(const Call& op);
  /// The dtypes of values that it is for: those that both ONNX and ONNX Runtime have the operators
  /// in. The others are computed in float32, int32 or int64 and cast back.
  DTypes dtypes = any_dtype;
};

using Exporters = std::vector<Exporter>;

Exporters activation_exporters();
Exporters control_exporters();
Exporters convolution_exporters();
Exporters elementwise_exporters();
Exporters fourier_exporters();
Exporters function_exporters();
Exporters indexing_exporters();
Exporters integer_exporters();
Exporters linalg_exporters();
Exporters normalization_exporters();
Exporters order_exporters();
Exporters pooling_exporters();
Exporters random_exporters();
Exporters recurrence_exporters();
Exporters reduction_exporters();
Exporters resize_exporters();
Exporters shape_exporters();
Exporters slicing_exporters();

/// The row of an op, or null.
const Exporter* find_exporter(std::string_view op);

/// A string as a template argument.
template <std::size_t Size>
struct OperatorName {
  constexpr OperatorName(const char (&name)[Size]) { std::copy_n(name, Size, text); }
  char text[Size]{};
};

/// The exporter of an op that is this operator on the same inputs.
template <OperatorName Name>
Results direct(const Call& op) {
  return op.emit(Name.text, {op.inputs().begin(), op.inputs().end()});
}

/// The same if the op's attribute `axis` is the operator's too.
template <OperatorName Name>
Results direct_on_axis(const Call& op) {
  return op.emit(Name.text, {op.inputs().begin(), op.inputs().end()}, {{"axis", op.axis()}});
}

}  // namespace pullback::onnx::exporting
