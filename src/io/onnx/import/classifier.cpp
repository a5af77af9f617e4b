#include "io/onnx/import/classifier.hpp"

#include <algorithm>
#include <numeric>

#include "io/onnx/element_type.hpp"

namespace pullback::onnx {
namespace {

constexpr std::int64_t string_type = 8;

bool is_classical(const NodeProto& node, std::string_view type) {
  return node.domain == "ai.onnx.ml" && node.op_type == type;
}

Ints counting(std::size_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// A network looks its label up in an initialiser of text, which is in the order of the classes.
void number_text_labels(GraphProto& graph, std::size_t classes) {
  for (const NodeProto& node : graph.nodes) {
    if (!is_classical(node, "ArrayFeatureExtractor") || node.inputs.empty()) continue;
    const auto texts = graph.unreadable.find(node.inputs[0]);
    if (texts == graph.unreadable.end() || texts->second != string_type) continue;
    const Ints numbers = counting(classes);
    graph.initializers.push_back({texts->first, Tensor::from({std::ssize(numbers)}, numbers)});
    graph.unreadable.erase(texts);
  }
  for (ValueInfo& output : graph.outputs) {
    if (output.element_type == string_type) output.element_type = to_element_type(int64);
  }
}

}  // namespace

std::vector<std::string> number_classes(GraphProto& graph) {
  std::vector<std::string> texts, numerals;
  for (const NodeProto& node : graph.nodes) {
    if (!is_classical(node, "ZipMap") && !is_classical(node, "LinearClassifier")) continue;
    for (const auto& [name, value] : node.attributes) {
      if (const auto* labels = std::get_if<std::vector<std::string>>(&value)) texts = *labels;
      const Ints* numbers = std::get_if<Ints>(&value);
      if (numbers == nullptr || *numbers == counting(numbers->size())) continue;
      numerals.clear();
      for (const std::int64_t number : *numbers) numerals.push_back(std::to_string(number));
    }
    for (ValueInfo& output : graph.outputs) {
      if (node.op_type == "ZipMap" && std::ranges::count(node.outputs, output.name) > 0)
        output = {.name = output.name, .metadata = output.metadata, .doc = output.doc};
    }
  }
  if (texts.empty()) return numerals;
  number_text_labels(graph, texts.size());
  return texts;
}

}  // namespace pullback::onnx
