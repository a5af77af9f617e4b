// From an ONNX model to a graph.
#pragma once

#include "io/onnx/proto.hpp"
#include "pullback/io.hpp"

namespace pullback::onnx {

/// The newest version of the default domain whose operators are known.
inline constexpr std::int64_t newest_opset = 27;

Graph import_model(const ModelProto& model, const LoadOptions& options);

}  // namespace pullback::onnx
