// Exporters store literals and buffers as they store weights, copy weights that are tied, merge
// those that are equal, and fold what is computed from them. This undoes what the file has evidence
// of, and marks as untrainable what it shows to be lost.
#pragma once

#include "io/onnx/proto.hpp"

namespace pullback::onnx {

class Draft;

struct RecoveredGraph {
  /// Each weight is one initialiser.
  GraphProto graph;
  /// The floating-point initialisers that are literals or buffers.
  std::set<std::string> fixed;
};

RecoveredGraph recover_weights(const ModelProto& model);

/// Whether it is a name that exporters give to numbers in the program's text.
bool is_literal_name(std::string_view name);

// The steps, in a file each.

/// Makes initialisers of the Constant nodes that hold weights. If `fixed` is given, also of other
/// data that someone may want to unfreeze, whose names go there.
void lift_constant_nodes(GraphProto& graph, bool may_be_weights, std::set<std::string>* fixed);

/// Gives an initialiser of its own to each value that TorchScript made an Identity of an equal one.
void separate_aliases(GraphProto& graph);

/// `has_folded_literals` is for PyTorch 1, which stores numbers of the program as initialisers.
void recover_torchscript(Draft& draft, bool has_folded_literals);

void recover_dynamo(Draft& draft);

}  // namespace pullback::onnx
