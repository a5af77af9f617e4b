// Functions that call one another can stand for endlessly, or exponentially, many nodes.
#pragma once

#include "io/onnx/import/scope.hpp"

namespace pullback::onnx {

/// Throws if these nodes would go past the limits on nodes or nesting once their functions are
/// inlined. It takes time in proportion to the file.
void check_inlined_size(const std::vector<NodeProto>& nodes, const Import& import);

}  // namespace pullback::onnx
