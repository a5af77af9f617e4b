// What PyTorch's dynamo exporter notes about the program that it exported.
#pragma once

#include <unordered_map>

#include "io/onnx/proto.hpp"

namespace pullback::onnx {

/// The key of the graph's note that lists the program's inputs and outputs.
inline constexpr std::string_view signature_key =
    "pkg.torch.export.ExportedProgram.graph_signature";

/// A parameter, buffer or constant tensor of the program.
struct Member {
  /// As the program's calls refer to it, and as the state_dict does: "p_fc_weight", "fc.weight".
  std::string placeholder, target;
  bool is_parameter = false;
};

struct Signature {
  std::vector<Member> members;
  std::vector<std::string> outputs;
};

Signature read_signature(const GraphProto& graph);

/// The call of the program that a node is part of.
struct FxCall {
  /// The name of its result, such as "linear_3". Empty if the node has no note.
  std::string name;
  /// The module that makes the call: "encoder.layers.0".
  std::string module;
  /// The values that it takes, in order. An argument that is no value, or a list, has an empty
  /// name.
  std::vector<std::string> arguments;
  /// The same without gaps, and with the items of lists.
  std::vector<std::string> values;
};

FxCall read_call(const NodeProto& node);

/// For each initialiser that the optimiser computed: the names of all values that went into it.
std::unordered_map<std::string, std::vector<std::string>> read_lineages(const GraphProto& graph);

/// "linear" of "linear_3": the function whose result has that name.
std::string_view function_of(std::string_view name);

}  // namespace pullback::onnx
