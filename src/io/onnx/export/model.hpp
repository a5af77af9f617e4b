// From a graph to an ONNX model.
#pragma once

#include "io/onnx/proto.hpp"
#include "pullback/graph.hpp"

namespace pullback::onnx {

/// What the graph's outputs need, in opset 21. One error lists all that ONNX cannot express.
ModelProto export_model(const Graph& graph);

}  // namespace pullback::onnx
