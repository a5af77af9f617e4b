#include "io/onnx/export/model.hpp"

#include <algorithm>
#include <ranges>

#include "core/fail.hpp"
#include "graph/liveness.hpp"
#include "graph/random.hpp"
#include "io/onnx/annotations.hpp"
#include "io/onnx/export/scope.hpp"
#include "passes/simplify/exact_literals.hpp"
#include "pullback/version.hpp"

namespace pullback::onnx {
namespace {

constexpr std::int64_t exported_opset = 21;
constexpr std::int64_t exported_ir_version = 10;

// Finds what the outputs need, and what of that is refused.
class Pruner {
 public:
  // NOLINTNEXTLINE(misc-no-recursion): as deep as bodies are nested.
  GraphProto pruned(GraphProto graph) {
    for (const ValueInfo& output : graph.outputs) needed_.insert(output.name);
    std::vector<NodeProto> kept;
    for (NodeProto& node : std::views::reverse(graph.nodes)) {
      if (std::ranges::none_of(node.outputs, [&](const auto& name) { return needs(name); }))
        continue;
      needed_.insert(node.inputs.begin(), node.inputs.end());
      for (auto& [name, value] : node.attributes) {
        if (auto* body = std::get_if<std::shared_ptr<const GraphProto>>(&value))
          *body = std::make_shared<const GraphProto>(pruned(**body));
      }
      if (node.domain == exporting::refused_domain)
        refuse(node.op_type, node.name, std::get<std::string>(node.attributes.at("reason")));
      if (!node.domain.empty()) opsets[node.domain] = 1;
      kept.push_back(std::move(node));
    }
    std::ranges::reverse(kept);
    graph.nodes = std::move(kept);
    return graph;
  }

  bool needs(const std::string& name) const { return needed_.contains(name); }

  void refuse(const std::string& what, const std::string& label, const std::string& reason) {
    refused_[{what, reason}].insert(label);
  }

  void throw_refusals() const {
    std::string text;
    for (const auto& [kind, labels] : refused_) {
      const std::vector<std::string> all(labels.begin(), labels.end());
      text += fmt::format("{}{} in {}: {}", text.empty() ? "" : "; ", kind.first,
                          list_in_words(all, "and"), kind.second);
      if (text.ends_with('.')) text.pop_back();
    }
    if (!text.empty()) fail("cannot export {}.", text);
  }

  Opsets opsets = {{"", exported_opset}};

 private:
  std::unordered_set<std::string> needed_;
  // The labels of the nodes, by op and reason.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> refused_;
};

ModelProto as_model(const Graph& graph) {
  if (graph.outputs().empty())
    fail("an ONNX model needs outputs, but the graph has none. Call set_outputs first.");
  exporting::Export model{graph};
  Pruner pruner;
  GraphProto main = pruner.pruned(exporting::Scope::write_main(model));
  for (const Var state : updated_state(graph, graph.outputs())) {
    if (state.name() == random_key_name) continue;
    pruner.refuse("the update", fmt::format("\"{}\"", state.name()),
                  "ONNX stores nothing between runs. Export for_inference(graph), or remove the "
                  "update and make the new value an output");
  }
  pruner.throw_refusals();
  std::unordered_set<std::string> inputs;
  for (const ValueInfo& input : main.inputs) inputs.insert(input.name);
  for (NamedTensor& stored : model.initializers) {
    if (pruner.needs(stored.name) || inputs.contains(stored.name))
      main.initializers.push_back(std::move(stored));
  }
  ModelProto proto{.ir_version = exported_ir_version,
                   .producer = std::string(own_producer),
                   .producer_version = std::string(version()),
                   .opsets = pruner.opsets,
                   .graph = std::move(main)};
  write_annotations(graph, proto);
  return proto;
}

}  // namespace

ModelProto export_model(const Graph& graph) {
  const std::optional<Graph> exact = with_exact_literals(graph);
  return as_model(exact ? *exact : graph);
}

}  // namespace pullback::onnx
