#include "io/onnx/import/initializers.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "graph/frozen.hpp"

namespace pullback::onnx {
namespace {

// Where PyTorch's dynamo exporter lists the program's inputs, and the values from which its
// optimiser computed an initialiser.
constexpr std::string_view signature_key = "pkg.torch.export.ExportedProgram.graph_signature";
constexpr std::string_view sources_key = "pkg.onnxscript.optimizer.folded_from";

// Calls `visit(before, inside)` for each part in single quotes, with the text that leads up to it.
template <class Visit>
void for_each_quoted(std::string_view text, const Visit& visit) {
  while (true) {
    const std::size_t open = text.find('\'');
    const std::size_t close = text.find('\'', open + 1);
    if (open == std::string_view::npos || close == std::string_view::npos) return;
    visit(text.substr(0, open), text.substr(open + 1, close - open - 1));
    text.remove_prefix(close + 1);
  }
}

bool is_numbered_value(std::string_view name) {
  return name.starts_with("val_") &&
         name.find_first_not_of("0123456789", 4) == std::string_view::npos;
}

// Beside a NaN, an infinity is the mark of a weight whose training has diverged.
bool is_mask(const Tensor& value) {
  const float lowest = value.dtype() == float16 ? -65504.0F : -1e38F;
  const Tensor single = value.dtype() == float32 ? value : value.cast(float32);
  const std::span<const float> elements = single.values<float>();
  return std::ranges::any_of(elements, [&](float x) { return x <= lowest || std::isinf(x); }) &&
         std::ranges::none_of(elements, [](float x) { return std::isnan(x); });
}

class Origins {
 public:
  explicit Origins(const GraphProto& graph) {
    for (const auto* values : {&graph.inputs, &graph.value_info}) {
      for (const ValueInfo& value : *values) {
        if (const auto found = value.metadata.find(sources_key); found != value.metadata.end())
          sources_[value.name] = found->second;
      }
    }
    const auto signature = graph.metadata.find(signature_key);
    has_signature_ = signature != graph.metadata.end();
    if (!has_signature_) return;
    // Each entry has its kind, and further on target='name'.
    bool is_parameter = false;
    for_each_quoted(signature->second, [&](std::string_view before, std::string_view name) {
      is_parameter = is_parameter || before.find("PARAMETER") != std::string_view::npos;
      if (before.ends_with("target=")) is_parameter_[name] = std::exchange(is_parameter, false);
    });
  }

  bool is_literal(const NamedTensor& stored) const {
    const std::string& name = stored.name;
    if (const auto declared = is_parameter_.find(name); declared != is_parameter_.end())
      return !declared->second;
    // Simplifiers turn Constant nodes into initialisers, under the names of their outputs.
    if (name.find("/Constant") != std::string::npos) return true;
    if (!has_signature_ && !is_numbered_value(name)) return false;
    // A name with a dot is derived from a module's, as for the bias of a folded batch norm.
    if (stored.value.size() == 1) return name.find('.') == std::string::npos;
    const auto sources = sources_.find(name);
    if (!has_signature_ || sources == sources_.end()) return false;
    bool from_parameter = false;
    for_each_quoted(sources->second, [&](std::string_view /*before*/, std::string_view source) {
      const auto declared = is_parameter_.find(source);
      from_parameter = from_parameter || (declared != is_parameter_.end() && declared->second);
    });
    return !from_parameter;
  }

 private:
  bool has_signature_ = false;
  std::unordered_map<std::string_view, bool> is_parameter_;
  std::unordered_map<std::string_view, std::string_view> sources_;
};

}  // namespace

GraphProto with_merged_weights_apart(const ModelProto& model) {
  GraphProto graph = model.graph;
  if (model.producer != "pytorch") return graph;
  std::unordered_map<std::string_view, const Tensor*> stored;
  for (const NamedTensor& each : model.graph.initializers) stored[each.name] = &each.value;
  graph.nodes.clear();
  for (const NodeProto& node : model.graph.nodes) {
    // The Identity nodes of the program itself have their module in their names.
    const bool is_copy = node.op_type == "Identity" && node.name.starts_with("Identity_") &&
                         node.inputs.size() == 1 && node.outputs.size() == 1 &&
                         stored.contains(node.inputs[0]);
    if (is_copy) {
      graph.initializers.push_back({node.outputs[0], *stored[node.inputs[0]]});
    } else {
      graph.nodes.push_back(node);
    }
  }
  return graph;
}

std::vector<std::string> literal_names(const GraphProto& graph) {
  const Origins origins(graph);
  std::vector<std::string> names;
  for (const NamedTensor& stored : graph.initializers) {
    if (!stored.kind && is_floating(stored.value.dtype()) && origins.is_literal(stored))
      names.push_back(stored.name);
  }
  return names;
}

void freeze_masks(Graph& graph, const GraphProto& proto) {
  std::unordered_set<std::string_view> stated;
  for (const NamedTensor& stored : proto.initializers) {
    if (stored.kind) stated.insert(stored.name);
  }
  for (const Var parameter : graph.parameters()) {
    if (!stated.contains(parameter.name()) && is_mask(parameter.value())) make_constant(parameter);
  }
}

}  // namespace pullback::onnx
