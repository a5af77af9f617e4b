#include "io/onnx/import/importer.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "graph/build.hpp"
#include "graph/frozen.hpp"
#include "io/onnx/element_type.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/initializers.hpp"
#include "io/onnx/import/inlined_size.hpp"
#include "passes/rewrite.hpp"

namespace pullback::onnx {
namespace {

// The newest version of the default domain whose operators are known.
constexpr std::int64_t newest_opset = 27;

// The labels of the nodes of each operator.
using NodesByOperator = std::map<std::string, std::vector<std::string>>;

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
void find_unsupported(const std::vector<NodeProto>& nodes, const Import& import,
                      NodesByOperator& found) {
  for (const NodeProto& node : nodes) {
    const std::string name = qualified_name(node.domain, node.op_type);
    if (!import.functions.contains(name) && find_converter(name) == nullptr)
      found[name].push_back(node_label(node));
    // NOLINTNEXTLINE(misc-no-recursion)
    for_each_subgraph(
        node, [&](const GraphProto& graph) { find_unsupported(graph.nodes, import, found); });
  }
}

void require_known_opset(const Opsets& opsets) {
  if (const auto found = opsets.find(""); found != opsets.end() && found->second > newest_opset) {
    fail("opset {} is too new. Convert the model to opset {} or earlier.", found->second,
         newest_opset);
  }
}

void require_supported(const ModelProto& model, const Import& import) {
  NodesByOperator unsupported;
  require_known_opset(model.opsets);
  find_unsupported(model.graph.nodes, import, unsupported);
  for (const FunctionProto& function : model.functions) {
    require_known_opset(function.opsets);
    find_unsupported(function.nodes, import, unsupported);
  }
  constexpr std::size_t most_labels = 5;
  std::vector<std::string> items;
  for (auto& [name, labels] : unsupported) {
    const std::size_t count = labels.size();
    if (count > most_labels) {
      labels.resize(most_labels);
      labels.back() = fmt::format("{} more", count - most_labels + 1);
    }
    items.push_back(fmt::format("{} ({} {})", name, count == 1 ? "node" : "nodes",
                                list_in_words(labels, "and")));
  }
  if (!items.empty())
    fail("unsupported {}: {}.", items.size() == 1 ? "operator" : "operators",
         list_in_words(items, "and"));
}

// The symbols of the inputs. A dim_param is any text, even "past + 1", and is taken as a name.
class InputSymbols {
 public:
  Shape shape_of(const ValueInfo& input) {
    if (!input.shape) fail("it has no shape. Declare one, with names for the extents that vary.");
    Shape shape;
    for (const Dimension& dimension : *input.shape) {
      const auto* extent = std::get_if<std::int64_t>(&dimension);
      const std::string text = extent == nullptr ? std::get<std::string>(dimension) : "";
      if (extent != nullptr && *extent >= 0) {
        shape.emplace_back(*extent);
      } else if (text.empty() || text == "?") {
        shape.push_back(new_symbol(fmt::format("{}_{}", input.name, shape.size())));
      } else {
        if (!named_.contains(text)) named_[text] = new_symbol(text);
        shape.push_back(named_[text]);
      }
    }
    return shape;
  }

 private:
  Dim new_symbol(std::string name) {
    const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
    const auto is_letter = [](char c) {
      return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0;
    };
    std::ranges::replace_if(name, [&](char c) { return !is_letter(c) && !is_digit(c); }, '_');
    if (is_digit(name.front())) name.insert(0, "dim_");
    while (!taken_.insert(name).second) name += '_';
    return name;
  }

  std::map<std::string, Dim> named_;
  std::set<std::string> taken_;
};

// An input that has an initialiser is not fed: old files list every initialiser as an input.
void add_inputs(const GraphProto& proto, Scope& scope) {
  std::unordered_set<std::string_view> stored;
  for (const NamedTensor& each : proto.initializers) stored.insert(each.name);
  InputSymbols symbols;
  for (const ValueInfo& input : proto.inputs) {
    if (stored.contains(input.name)) continue;
    with_context([&] { return fmt::format("input \"{}\"", input.name); },
                 [&] {
                   require_tensor(input);
                   const DType dtype = to_dtype(input.element_type);
                   scope.define(input.name, scope.import().graph.input(input.name, dtype,
                                                                       symbols.shape_of(input)));
                 });
  }
}

std::unordered_set<std::string_view> value_names(const GraphProto& proto) {
  std::unordered_set<std::string_view> names;
  for (const NamedTensor& each : proto.initializers) names.insert(each.name);
  for (const NodeProto& node : proto.nodes) names.insert(node.outputs.begin(), node.outputs.end());
  return names;
}

// A parameter that reaches the outputs only through settings, or by deciding shapes, is not one.
void freeze_settings(Graph& graph) {
  std::unordered_set<Var> values(graph.outputs().begin(), graph.outputs().end());
  const std::vector<Node> nodes = graph.nodes();
  for (const Node& node : std::views::reverse(nodes)) {
    if (std::ranges::none_of(node.outputs(), [&](Var output) { return values.contains(output); }))
      continue;
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.input(i).exists() && input_spec(node.op(), i).role != Role::setting)
        values.insert(node.input(i));
    }
  }
  for (const Var parameter : graph.parameters()) {
    if (!values.contains(parameter)) make_constant(parameter);
  }
}

Graph without_dead_nodes(const Graph& source) {
  Graph graph = empty_like(source);
  GraphCopier(source, graph).copy_model({});
  return graph;
}

}  // namespace

Graph import_model(const ModelProto& model, const LoadOptions& options) {
  Import import{Graph({.seed = options.seed.value_or(0)})};
  for (const FunctionProto& function : model.functions) {
    import.functions[qualified_name(function.domain, function.name)] = &function;
  }
  require_supported(model, import);
  check_inlined_size(model.graph.nodes, import);
  const GraphProto proto = with_merged_weights_apart(model);
  {
    GraphData& data = Access::data(import.graph);
    const std::unordered_set<std::string_view> names = value_names(proto);
    const Override reserved(data.is_reserved,
                            [&](const std::string& name) { return names.contains(name); });
    const Override folding(data.interceptor, fold_imported);
    Scope scope(import, model.opsets);
    add_inputs(proto, scope);
    import.graph.set_outputs(scope.add_graph(proto));
  }
  for (const std::string& name : literal_names(proto)) make_constant(import.graph[name]);
  freeze_masks(import.graph, proto);
  freeze_settings(import.graph);

  // What the frozen settings decide folds now. The second copy leaves out all that is dead.
  Graph graph = without_dead_nodes(rewrite(import.graph, {fold_imported}));
  for (const auto& [heir, name] : import.heirs) {
    if (graph.find(heir).exists() && !graph.find(name).exists()) graph[heir].named(name);
  }
  for (const std::string& name : import.frozen) {
    if (graph.find(name).exists()) graph.freeze(graph[name]);
  }
  return graph;
}

}  // namespace pullback::onnx
