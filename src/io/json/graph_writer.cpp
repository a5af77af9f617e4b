// From a Graph to a graph file's text, with one variable or node per line.
#include <fmt/ranges.h>

#include <utility>

#include "graph/build.hpp"
#include "graph/data.hpp"
#include "graph/format.hpp"
#include "graph/frozen.hpp"
#include "graph/schema.hpp"
#include "io/json/graph_json.hpp"
#include "io/json/json_data.hpp"
#include "io/json/json_notes.hpp"
#include "io/tensors/safetensors.hpp"

namespace pullback::io {
namespace {

using Texts = std::vector<std::string>;

template <class Range, class Write>
std::string list_text(const Range& values, const Write& write) {
  Texts items;
  for (const auto& value : values) items.push_back(write(value));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string name_text(Var variable) { return variable.exists() ? quote(variable.name()) : "null"; }

class GraphWriter {
 public:
  /// `prefix` starts the names of the graph's tensors among the weights.
  GraphWriter(const Graph& graph, NamedTensors* weights, std::string prefix, int depth)
      : graph_(graph), weights_(weights), prefix_(std::move(prefix)), depth_(depth) {}

  /// The graph as an object that starts with `members`. A seed that it inherits is left out.
  std::string write(Texts members, std::uint64_t inherited_seed) const {
    if (graph_.seed() != inherited_seed)
      members.push_back(fmt::format(R"("seed": {})", graph_.seed()));
    if (const Texts texts = metadata_members(graph_.metadata()); !texts.empty())
      members.push_back(fmt::format(R"("metadata": {{{}}})", block(texts, 1)));
    const auto add_section = [&](std::string_view key, const Texts& lines) {
      if (!lines.empty()) members.push_back(fmt::format(R"("{}": [{}])", key, block(lines, 1)));
    };
    add_section("inputs", variable_lines(VarKind::input));
    add_section("parameters", variable_lines(VarKind::parameter));
    add_section("state", variable_lines(VarKind::state));
    add_section("constants", variable_lines(VarKind::constant));
    Texts nodes;
    for (const Node& node : graph_.nodes()) nodes.push_back(node_line(node));
    add_section("nodes", nodes);
    members.push_back(R"("outputs": )" + list_text(graph_.outputs(), name_text));
    return "{" + block(members, 0) + "}";
  }

 private:
  // One item per line, for between brackets that are `level` steps into this graph.
  std::string block(const Texts& items, int level) const {
    const std::string outer = "\n" + std::string(4 * depth_ + 2 * level, ' ');
    return fmt::format("{0}  {1}{0}", outer, fmt::join(items, "," + outer + "  "));
  }

  // The outermost graph is written first, so its tensors keep their variables' names.
  std::string store(Var variable) const {
    std::string key = prefix_ + variable.name();
    while (key == metadata_key || !weights_->try_emplace(key, variable.value()).second) key += '\'';
    return key;
  }

  std::string variable_line(Var variable) const {
    std::string line =
        fmt::format(R"({{"name": {}, "dtype": "{}", "shape": {})", name_text(variable),
                    variable.dtype(), list_text(variable.shape(), dim_text));
    if (is_frozen(variable)) line += R"(, "frozen": true)";
    if (const Var next = Access::data(variable).update; next.exists())
      line += R"(, "update": )" + name_text(next);
    for (const std::string& note : notes_members(variable)) line += ", " + note;
    if (variable.kind() == VarKind::input) return line + "}";
    if (weights_ == nullptr) return line + R"(, "data": )" + data_text(variable.value()) + "}";
    const std::string key = store(variable);
    return line + (key == variable.name() ? "" : R"(, "tensor": )" + quote(key)) + "}";
  }

  Texts variable_lines(VarKind section) const {
    Texts lines;
    for (const Var variable : graph_.variables()) {
      if (kind_when_thawed(variable) == section) lines.push_back(variable_line(variable));
    }
    return lines;
  }

  std::string body_text(const Node& node, const std::string& name) const {
    const std::string prefix = fmt::format("{}{}/{}/", prefix_, node.output().name(), name);
    return GraphWriter(*node.subgraph(name), weights_, prefix, depth_ + 1).write({}, graph_.seed());
  }

  std::string attr_text(const Node& node, const AttrSpec& spec) const {
    const std::string& name = spec.name;
    switch (spec.type) {
      case AttrType::flag: return fmt::to_string(node.flag(name));
      case AttrType::integer: return fmt::to_string(node.integer(name));
      case AttrType::number: return number_text(node.number(name));
      case AttrType::text: return quote(node.text(name));
      case AttrType::dtype: return quote(to_string(node.dtype(name)));
      case AttrType::dim: return dim_text(node.dim(name));
      case AttrType::integers: return list_text(node.integers(name), dim_text);
      case AttrType::numbers: return list_text(node.numbers(name), number_text);
      case AttrType::dims: return list_text(node.dims(name), dim_text);
      default: return body_text(node, name);
    }
  }

  std::string node_line(const Node& node) const {
    std::string line = R"({"op": )" + quote(node.op().name);
    if (!node.inputs().empty()) line += R"(, "inputs": )" + list_text(node.inputs(), name_text);
    line += R"(, "outputs": )" + list_text(node.outputs(), name_text);
    const std::vector<std::string>& symbols = Access::data(node).symbols;
    if (!symbols.empty()) line += R"(, "symbols": )" + list_text(symbols, quote);
    Texts attrs;
    for (const AttrSpec& spec : node.op().attrs) {
      const Attr& value = node.attr(spec.name);
      if (value.is_absent() || value == conform(spec, spec.default_value.value_or(Attr())))
        continue;
      attrs.push_back(quote(spec.name) + ": " + attr_text(node, spec));
    }
    if (!attrs.empty()) line += fmt::format(R"(, "attrs": {{{}}})", fmt::join(attrs, ", "));
    const detail::NodeData& data = Access::data(node);
    if (is_gradient_node(node)) line += R"(, "origin": )" + quote(label(node));
    if (data.differentiated && node.op().in_mode) line += R"(, "differentiated": true)";
    Texts notes;
    for (const Var result : node.outputs()) {
      if (const Texts members = notes_members(result); !members.empty())
        notes.push_back(fmt::format("{}: {{{}}}", name_text(result), fmt::join(members, ", ")));
    }
    if (!notes.empty()) line += fmt::format(R"(, "notes": {{{}}})", fmt::join(notes, ", "));
    return line + "}";
  }

  const Graph& graph_;
  NamedTensors* weights_;
  std::string prefix_;
  int depth_;
};

}  // namespace

std::string write_graph(const Graph& graph, NamedTensors* weights, std::string_view weights_file) {
  Texts preamble = {fmt::format(R"("format": "pullback", "version": {})", graph_file_version)};
  if (!weights_file.empty()) preamble.push_back(R"("weights": )" + quote(weights_file));
  return GraphWriter(graph, weights, "", 0).write(std::move(preamble), 0) + "\n";
}

}  // namespace pullback::io
