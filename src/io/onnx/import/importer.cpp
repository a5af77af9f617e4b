#include "io/onnx/import/importer.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "graph/build.hpp"
#include "graph/frozen.hpp"
#include "graph/notes.hpp"
#include "io/json/json.hpp"
#include "io/onnx/annotations.hpp"
#include "io/onnx/element_type.hpp"
#include "io/onnx/import/classifier.hpp"
#include "io/onnx/import/converter.hpp"
#include "io/onnx/import/inlined_size.hpp"
#include "io/onnx/import/recovery/patterns.hpp"
#include "io/onnx/import/recovery/recovery.hpp"
#include "io/table/columns.hpp"
#include "passes/rewrite.hpp"

namespace pullback::onnx {
namespace {

// The newest version of the default domain whose operators are known.
constexpr std::int64_t newest_opset = 29;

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
      } else if (text.empty() || text == "?" || text == "None") {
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

// An input with an initialiser is optional. Before IR version 4, constants had to be listed so too.
void add_inputs(const GraphProto& proto, std::int64_t ir_version, Scope& scope) {
  std::unordered_set<std::string_view> stored;
  for (const NamedTensor& each : proto.initializers) stored.insert(each.name);
  InputSymbols symbols;
  for (const ValueInfo& input : proto.inputs) {
    if (stored.contains(input.name) && ir_version >= 4) scope.import().optional.insert(input.name);
    if (stored.contains(input.name) || proto.unreadable.contains(input.name)) continue;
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

// The variables whose values reach the outputs, and those that decide settings such as shapes.
struct Reach {
  std::unordered_set<Var> values, settings;
};

Reach reach_of(const Graph& graph) {
  Reach reach{.values = {graph.outputs().begin(), graph.outputs().end()}};
  const std::vector<Node> nodes = graph.nodes();
  for (const Node& node : std::views::reverse(nodes)) {
    const auto gives = [&](const std::unordered_set<Var>& some) {
      return std::ranges::any_of(node.outputs(), [&](Var each) { return some.contains(each); });
    };
    const bool gives_value = gives(reach.values), gives_setting = gives(reach.settings);
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      const bool is_setting = input_spec(node.op(), i).role == Role::setting;
      if (gives_value && !is_setting) reach.values.insert(node.input(i));
      if (gives_setting || (gives_value && is_setting)) reach.settings.insert(node.input(i));
    }
  }
  return reach;
}

// All floating-point initialisers were converted as parameters. Literals, buffers, masks and what
// serves only as a setting become constants. Of these, what is worth training is kept from folding.
void settle_kinds(Import& import, const RecoveredGraph& recovered) {
  std::unordered_set<std::string_view> stated;
  for (const NamedTensor& stored : recovered.graph.initializers) {
    if (stored.kind) stated.insert(stored.name);
  }
  const Reach reach = reach_of(import.graph);
  std::erase_if(import.unfolded, [&](const std::string& name) {
    return !import.optional.contains(name) && reach.settings.contains(import.graph.find(name));
  });
  for (const Var stored : import.graph.parameters()) {
    const std::string& name = stored.name();
    const Notes& notes = notes_of(stored);
    const bool is_mask =
        !stated.contains(name) && notes.untrainable.empty() && is_additive_mask(stored.value());
    if (reach.values.contains(stored) && !recovered.fixed.contains(name) && !is_mask) continue;
    const bool is_setting = reach.settings.contains(stored);
    if (notes.is_optional_input && is_setting) {
      Access::data(stored).kind = VarKind::state;
      continue;
    }
    make_constant(stored);
    const bool is_number = stored.value().size() == 1 && is_literal_name(name);
    if (notes.is_optional_input || (!is_setting && !is_number)) import.unfolded.insert(name);
  }
}

Graph without_dead_nodes(const Graph& source) {
  Graph graph = empty_like(source);
  GraphCopier(source, graph).copy_model(source.optional_inputs());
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
  RecoveredGraph recovered = recover_weights(model);
  const std::vector<std::string> classes = number_classes(recovered.graph);
  const GraphProto& proto = recovered.graph;
  {
    GraphData& data = Access::data(import.graph);
    const std::unordered_set<std::string_view> names = value_names(proto);
    const Override reserved(data.building.is_reserved,
                            [&](const std::string& name) { return names.contains(name); });
    const Override folding(data.building.interceptor, import.folding());
    Scope scope(import, model.opsets);
    add_inputs(proto, model.ir_version, scope);
    import.graph.set_outputs(tensors_of(scope.add_graph(proto)));
  }
  settle_kinds(import, recovered);

  // What the frozen settings decide folds now. The second copy leaves out all that is dead.
  Graph graph = without_dead_nodes(rewrite(import.graph, {{"fold", any_op, import.folding()}},
                                           {.also = import.graph.optional_inputs()}));
  for (const auto& [heir, name] : import.heirs) {
    if (graph.find(heir).exists() && !graph.find(name).exists()) graph[heir].named(name);
  }
  for (const std::string& name : import.frozen) {
    if (graph.find(name).exists()) graph.freeze(graph[name]);
  }
  read_annotations(model, graph);
  if (!classes.empty()) {
    Metadata metadata = graph.metadata();
    metadata.emplace(fmt::format("{}target", io::classes_key), io::dump_json(classes));
    graph.set_metadata(std::move(metadata));
  }
  return graph;
}

}  // namespace pullback::onnx
