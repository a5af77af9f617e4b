#include "io/onnx/import/classifier.hpp"

#include <algorithm>

#include "graph/axes.hpp"
#include "io/onnx/element_type.hpp"

namespace pullback::onnx {
namespace {

using Labels = std::vector<std::string>;

constexpr std::int64_t string_type = 8;

bool is_classical(const NodeProto& node, std::string_view type) {
  return node.domain == "ai.onnx.ml" && node.op_type == type;
}

Labels numerals_of(const Ints& numbers) {
  Labels numerals;
  if (numbers == all_axes(std::ssize(numbers))) return numerals;
  for (const std::int64_t number : numbers) numerals.push_back(std::to_string(number));
  return numerals;
}

// A network looks its label up in an initialiser that is in the order of the classes. One of text
// is replaced by the numbers of its elements.
Labels listed_labels(GraphProto& graph, const std::string& list) {
  const auto stored = std::ranges::find(graph.initializers, list, &NamedTensor::name);
  if (stored != graph.initializers.end() && !is_floating(stored->value.dtype()))
    return numerals_of(stored->value.to_vector<std::int64_t>());
  const auto found = graph.unreadable.find(list);
  if (found == graph.unreadable.end() || found->second.element_type != string_type) return {};
  Labels texts = std::move(graph.unreadable.extract(found).mapped().texts);
  graph.initializers.push_back(
      {list, Tensor::from({std::ssize(texts)}, all_axes(std::ssize(texts)))});
  return texts;
}

Labels stated_labels(const NodeProto& node) {
  for (const auto& [name, value] : node.attributes) {
    if (const auto* texts = std::get_if<Labels>(&value)) return *texts;
    if (const auto* numbers = std::get_if<Ints>(&value)) return numerals_of(*numbers);
  }
  return {};
}

}  // namespace

std::vector<std::string> number_classes(GraphProto& graph) {
  Labels labels;
  for (const NodeProto& node : graph.nodes) {
    Labels found;
    if (is_classical(node, "ZipMap") || is_classical(node, "LinearClassifier"))
      found = stated_labels(node);
    if (is_classical(node, "ArrayFeatureExtractor") && !node.inputs.empty())
      found = listed_labels(graph, node.inputs[0]);
    if (!found.empty()) labels = std::move(found);
    if (!is_classical(node, "ZipMap")) continue;
    for (ValueInfo& output : graph.outputs) {
      if (std::ranges::count(node.outputs, output.name) > 0)
        output = {.name = output.name, .metadata = output.metadata, .doc = output.doc};
    }
  }
  for (ValueInfo& output : graph.outputs) {
    if (!labels.empty() && output.element_type == string_type)
      output.element_type = to_element_type(int64);
  }
  return labels;
}

}  // namespace pullback::onnx
