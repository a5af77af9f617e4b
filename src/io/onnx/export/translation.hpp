// The first step of an export: from any graph to one of ONNX operators.
#pragma once

#include "io/onnx/export/call.hpp"

namespace pullback::onnx::exporting {

/// A copy of the graph whose outputs need only nodes of `operators`, `from_dims` and `identity`.
/// Bodies stay as they are. The nodes that were replaced are left behind, unused.
Graph translate(const Graph& graph, Operators& operators);

/// Whether a variable of a translation of `source` is a constant that the user gave no name.
bool is_literal(Var variable, const Graph& source);

}  // namespace pullback::onnx::exporting
