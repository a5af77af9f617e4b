// ONNX leaves open how NaN compares, and its runtimes order few dtypes.
#pragma once

#include "pullback/graph.hpp"

namespace pullback::onnx::exporting {

/// Values of float64, int32 or int64 that are ordered as x is. NaN is the highest, and no value is
/// -infinity.
Var ordering_key(Var x);

}  // namespace pullback::onnx::exporting
