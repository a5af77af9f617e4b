// Products with weights of 4 bits, which ONNX Runtime has an operator of its own for.
#pragma once

#include "io/onnx/export/call.hpp"

namespace pullback::onnx::exporting {

inline constexpr std::string_view runtime_domain = "com.microsoft";

/// A copy in which those products are MatMulNBits, if there are any.
std::optional<Graph> with_n_bit_products(const Graph& graph, Operators& operators);

}  // namespace pullback::onnx::exporting
