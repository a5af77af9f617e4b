// From an ONNX model to a graph.
#pragma once

#include "io/onnx/proto.hpp"
#include "pullback/io.hpp"

namespace pullback::onnx {

Graph import_model(const ModelProto& model, const LoadOptions& options);

}  // namespace pullback::onnx
