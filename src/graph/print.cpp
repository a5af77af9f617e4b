// Graphs as text.
#include "graph/data.hpp"
#include "graph/format.hpp"
#include "graph/schema.hpp"

namespace pullback {
namespace {

std::string joined_names(std::span<const Var> variables) {
  std::string text;
  for (const Var each : variables)
    text += (text.empty() ? "" : ", ") + (each.exists() ? each.name() : "none");
  return text;
}

void print_graph(const Graph& graph, const std::string& indent, std::string& text);

void print_node(const Node& node, const std::string& indent, std::string& text) {
  std::string results;
  for (const Var output : node.outputs()) {
    results += fmt::format("{}{}: {}", results.empty() ? "" : ", ", output.name(), output);
  }
  std::string arguments = joined_names(node.inputs());
  std::string bodies;
  for (const AttrSpec& spec : node.op().attrs) {
    const Attr& value = node.attr(spec.name);
    if (value == conform(spec, spec.default_value.value_or(Attr()))) continue;
    if (spec.type == AttrType::graph) {
      bodies += fmt::format("{}  {}:\n", indent, spec.name);
      print_graph(*node.subgraph(spec.name), indent + "    ", bodies);
    } else {
      arguments += fmt::format("{}{} = {}", arguments.empty() ? "" : ", ", spec.name, value);
    }
  }
  text += fmt::format("{}{} = {}({})\n{}", indent, results, node.op().name, arguments, bodies);
}

void print_graph(const Graph& graph, const std::string& indent, std::string& text) {
  for (const Var variable : graph.variables()) {
    if (const Node node = variable.producer()) {
      if (variable == node.output()) print_node(node, indent, text);
      continue;
    }
    const bool is_literal = variable.kind() == VarKind::constant && variable.value().size() <= 8;
    text += fmt::format("{}{} {}: {}", indent, variable.kind(), variable.name(),
                        is_literal ? to_string(variable.value()) : to_string(variable.type()));
    if (const Var next = graph.update(variable); next.exists()) text += " <- " + next.name();
    text += '\n';
  }
  if (!graph.outputs().empty()) text += indent + "outputs " + joined_names(graph.outputs()) + "\n";
}

}  // namespace

std::string to_string(const Type& type) {
  return std::string(to_string(type.dtype)) + to_string(type.shape);
}

std::string to_string(const Graph& graph) {
  std::string text;
  print_graph(graph, "", text);
  return text;
}

}  // namespace pullback
