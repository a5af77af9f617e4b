// An ONNX model as plain structs: the parts of onnx.proto that decide what it computes, and
// the text that describes it.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pullback/graph.hpp"

namespace pullback::onnx {

struct GraphProto;

/// In a function's body: the value of this attribute of the call.
struct AttributeReference {
  std::string name;
};

/// Monostate stands for the kinds that no operator here takes, such as a list of graphs.
using Attribute = std::variant<std::monostate, std::int64_t, double, std::string, Tensor,
                               std::shared_ptr<const GraphProto>, Ints, std::vector<double>,
                               std::vector<std::string>, AttributeReference>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// The metadata_props of a part of the model.
using Properties = Metadata;

struct NodeProto {
  std::string op_type;
  /// An empty name stands for an optional one that is left out.
  std::vector<std::string> inputs, outputs;
  Attributes attributes;
  std::string name;
  /// Here and below, the default domain is "", even where the file says "ai.onnx".
  std::string domain;
  std::string doc = {};
  Properties metadata = {};
};

/// Calls `visit` with each graph in the node's attributes.
template <class Visit>
void for_each_subgraph(const NodeProto& node, const Visit& visit) {  // NOLINT(misc-no-recursion)
  for (const auto& [name, value] : node.attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<const GraphProto>>(&value)) visit(**graph);
  }
}

/// A number, or a name, which is empty if the file says nothing.
using Dimension = std::variant<std::string, std::int64_t>;

struct ValueInfo {
  std::string name;
  /// A TensorProto.DataType, or 0 if none is declared.
  std::int64_t element_type = 0;
  std::optional<std::vector<Dimension>> shape;
  /// False for sequences, maps, optionals and sparse tensors.
  bool is_tensor = true;
  Properties metadata;
  std::string doc = {};
};

struct NamedTensor {
  std::string name;
  Tensor value;
  /// What Pullback stores it as, if the file says so in the tensor's metadata.
  std::optional<VarKind> kind = {};
  /// It is a constant until it is unfrozen.
  bool is_frozen = false;
  std::string doc = {};
  /// Without the entry that gives `kind`.
  Properties metadata = {};
  /// Its bytes stand for INT4 or UINT4.
  bool has_4_bits = false;
};

/// The key of that metadata. Its value is the name of a VarKind, perhaps after `frozen_prefix`.
inline constexpr std::string_view kind_key = "pullback.kind";
inline constexpr std::string_view frozen_prefix = "frozen ";
/// The key under which an initialiser has its `Notes::untrainable`.
inline constexpr std::string_view untrainable_key = "pullback.untrainable";
/// Keys whose presence in a node's metadata says how it trains, which ONNX has no words for: a
/// BatchNormalization averages the unbiased variance, and an Identity stops the gradient.
inline constexpr std::string_view unbiased_key = "pullback.unbiased";
inline constexpr std::string_view stop_gradient_key = "pullback.stop_gradient";
/// The producer of the models that Pullback writes.
inline constexpr std::string_view own_producer = "pullback";

struct Unreadable {
  std::int64_t element_type;
  /// The elements of an initialiser of type STRING.
  std::vector<std::string> texts = {};
};

struct GraphProto {
  std::string name;
  std::vector<ValueInfo> inputs, outputs;
  /// Sparse ones are made dense.
  std::vector<NamedTensor> initializers;
  std::vector<NodeProto> nodes;
  /// Of other values than the inputs and outputs.
  std::vector<ValueInfo> value_info;
  Properties metadata;
  std::string doc = {};
  /// The initialisers and Constant nodes that no dtype can hold. Only reading one is an error.
  std::map<std::string, Unreadable, std::less<>> unreadable = {};
};

/// The version of each domain.
using Opsets = std::map<std::string, std::int64_t, std::less<>>;

struct FunctionProto {
  std::string name, domain;
  std::vector<std::string> inputs, outputs;
  std::vector<NodeProto> nodes;
  Opsets opsets;
  Attributes defaults;
};

struct ModelProto {
  std::int64_t ir_version = 0;
  std::string producer, producer_version;
  Opsets opsets;
  GraphProto graph;
  std::vector<FunctionProto> functions;
  std::string doc = {}, domain = {};
  std::int64_t version = 0;
  Properties metadata = {};
};

/// Decodes a model, with copies of its tensors. External data is looked for beside `path`, and is
/// refused without one. A function's overload becomes part of its name: "name:overload".
ModelProto read_model(std::string_view bytes, const std::filesystem::path& path = {});

/// Checks the total size of a model's tensors without reading them, and gives the locations of its
/// external data.
std::set<std::string> survey_tensors(std::string_view bytes);

/// Smaller initialisers always stay in the model, where shape inference can read them.
inline constexpr std::size_t least_external_bytes = 1024;

/// The file for a model's large initialisers.
struct ExternalData {
  /// Relative to the model's folder.
  std::string location;
  std::function<void(std::string_view bytes)> append;
};

/// Encodes a model. Throws if it would exceed the 2 GiB that a protobuf message can have.
std::string write_model(const ModelProto& model, const ExternalData* external = nullptr);

}  // namespace pullback::onnx
