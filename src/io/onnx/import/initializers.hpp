// Telling a model's weights from what else exporters store as initialisers.
#pragma once

#include "io/onnx/proto.hpp"

namespace pullback::onnx {

/// The model's graph, with an initialiser of its own for each weight that PyTorch's TorchScript
/// exporter replaced by an Identity of another with equal values. They would train as one.
GraphProto with_merged_weights_apart(const ModelProto& model);

/// The floating-point initialisers that are literals or buffers of the exported program.
std::vector<std::string> literal_names(const GraphProto& graph);

/// Freezes the parameters that hold an infinity or the lowest float, also those from subgraphs,
/// unless `proto` states their kind.
void freeze_masks(Graph& graph, const GraphProto& proto);

}  // namespace pullback::onnx
