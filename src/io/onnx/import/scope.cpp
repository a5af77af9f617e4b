#include "io/onnx/import/scope.hpp"

#include <algorithm>
#include <set>

#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/notes.hpp"
#include "graph/op_names.hpp"
#include "io/node_order.hpp"
#include "io/onnx/element_type.hpp"
#include "io/onnx/import/control/branches.hpp"
#include "io/onnx/import/converter.hpp"
#include "ops/kit/setting.hpp"
#include "passes/rewrite.hpp"
#include "passes/simplify/rules.hpp"
#include "pullback/ops/shape.hpp"

// NOLINTBEGIN(misc-no-recursion): graphs and functions nest, to a bounded depth.
namespace pullback::onnx {
namespace {

// The node's inputs, and what its subgraphs take from outside.
std::set<std::string> names_read(const NodeProto& node) {
  std::set<std::string> names(node.inputs.begin(), node.inputs.end());
  for_each_subgraph(node, [&](const GraphProto& graph) {
    std::set<std::string> inner;
    for (const NodeProto& each : graph.nodes) inner.merge(names_read(each));
    for (const ValueInfo& output : graph.outputs) inner.insert(output.name);
    for (const ValueInfo& input : graph.inputs) inner.erase(input.name);
    for (const NamedTensor& stored : graph.initializers) inner.erase(stored.name);
    for (const NodeProto& each : graph.nodes) {
      for (const std::string& output : each.outputs) inner.erase(output);
    }
    names.merge(inner);
  });
  names.erase("");
  return names;
}

// The standard asks for sorted nodes, but tools that edit graphs often leave them unsorted.
std::vector<std::size_t> conversion_order(const std::vector<NodeProto>& nodes) {
  std::unordered_map<std::string_view, std::size_t> producers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].outputs) producers.emplace(output, i);
  }
  std::vector<std::vector<std::size_t>> needs(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : names_read(nodes[i])) {
      if (const auto found = producers.find(name); found != producers.end())
        needs[i].push_back(found->second);
    }
  }
  return io::node_order(needs, [&](std::size_t i) { return node_label(nodes[i]); });
}

bool has_only_list_settings(const Node& node) {
  for (std::size_t i = 0; i < node.inputs().size(); ++i) {
    const InputSpec& spec = input_spec(node.op(), i);
    const auto attr = std::ranges::find(node.op().attrs, spec.name, &AttrSpec::name);
    if (!node.input(i).exists() || attr == node.op().attrs.end()) continue;
    if (spec.role != Role::setting ||
        (attr->type != AttrType::dims && attr->type != AttrType::integers))
      return false;
  }
  return true;
}

// A converter may hand back a variable that an earlier value has named.
Var with_name(Var result, const std::string& name) {
  return (Access::data(result).name_is_generated ? result : identity(result)).named(name);
}

void require_declared_dtype(const ValueInfo& declared, Var value) {
  require_tensor(declared);
  if (declared.element_type != 0 && to_dtype(declared.element_type) != value.dtype()) {
    fail("it is declared as {}, but is {}.", to_dtype(declared.element_type), value);
  }
}

}  // namespace

std::string qualified_name(const std::string& domain, const std::string& name) {
  return domain.empty() ? name : domain + "." + name;
}

std::string node_label(const NodeProto& node) {
  const auto output = std::ranges::find_if_not(node.outputs, &std::string::empty);
  return fmt::format("\"{}\"",
                     node.name.empty() && output != node.outputs.end() ? *output : node.name);
}

void require_tensor(const ValueInfo& declared) {
  if (!declared.is_tensor)
    fail("it is not a tensor. Sequences, maps and optionals are not supported.");
}

void Import::count_retrial() {
  if (++retrials <= most_retrials) return;
  fail("too many loops and branches change the shapes of their values. Nest fewer of them.");
}

std::string Import::free_name(const std::string& name) const {
  std::string candidate = name;
  for (int n = 2;
       graph.find(candidate).exists() || Access::data(graph).building.is_reserved(candidate); ++n) {
    candidate = fmt::format("{}_{}", name, n);
  }
  return candidate;
}

std::function<Results(const Node&)> Import::folding() const {
  return [this](const Node& node) -> Results {
    if (node.is(op::dropout)) return {};  // Of a constant too, it may yet be switched on.
    const auto stays = [&](Var input) { return input.exists() && unfolded.contains(input.name()); };
    Results folded;
    if (std::ranges::none_of(node.inputs(), stays)) folded = fold_constants(Access::rewrite(node));
    return folded.empty() && has_only_list_settings(node) ? ops::inline_settings(node) : folded;
  };
}

std::int64_t Scope::opset(const std::string& domain) const {
  const auto found = opsets_.find(domain);
  if (found == opsets_.end()) fail("the model imports no opset of the domain \"{}\".", domain);
  return found->second;
}

Attributes Scope::attributes(const NodeProto& node) const {
  Attributes resolved;
  for (const auto& [name, value] : node.attributes) {
    const auto* reference = std::get_if<AttributeReference>(&value);
    if (reference == nullptr || arguments_ == nullptr) {
      resolved.emplace(name, value);
    } else if (const auto given = arguments_->find(reference->name); given != arguments_->end()) {
      resolved.emplace(name, given->second);
    }
  }
  return resolved;
}

const Value& Scope::find(const std::string& name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->values_.find(name); found != scope->values_.end())
      return found->second;
    if (const auto type = scope->unreadable_.find(name); type != scope->unreadable_.end())
      with_context([&] { return fmt::format("tensor \"{}\"", name); },
                   [&] { to_dtype(type->second.element_type); });
  }
  fail("no input, initialiser or node gives the value \"{}\".", name);
}

Var Scope::operator[](const std::string& name) const {
  if (name.empty()) return {};
  if (const Var* tensor = std::get_if<Var>(&find(name))) return *tensor;
  fail("\"{}\" is a sequence, but must be a tensor.", name);
}

void Scope::define(const std::string& name, Value value) {
  if (!values_.emplace(name, std::move(value)).second)
    fail("the value \"{}\" is defined twice.", name);
}

void Scope::add_initializer(const NamedTensor& stored) {
  const Tensor& value = stored.value;
  const std::string name = outer_ == nullptr ? stored.name : import_.free_name(stored.name);
  Notes notes{.is_optional_input = outer_ == nullptr && import_.optional.contains(name)};
  if (const auto cause = stored.metadata.find(untrainable_key); cause != stored.metadata.end())
    notes.untrainable = cause->second;
  VarKind kind = stored.kind.value_or(VarKind::parameter);
  // Integers that a run may feed are state, because types take in the values of constants.
  if (!is_floating(value.dtype()) && (!stored.kind || notes.is_optional_input))
    kind = notes.is_optional_input ? VarKind::state : VarKind::constant;
  const Var variable = kind == VarKind::parameter ? import_.graph.parameter(name, value)
                       : kind == VarKind::state   ? import_.graph.state(name, value)
                                                  : import_.graph.constant(name, value);
  set_notes(variable, std::move(notes));
  define(stored.name, variable);
  if (stored.has_4_bits) import_.of_4_bits.insert(variable);
  if (stored.is_frozen) import_.frozen.push_back(name);
  if (kind == VarKind::constant && is_floating(value.dtype())) import_.unfolded.insert(name);
}

Values Scope::add_graph(const GraphProto& graph) {
  unreadable_ = graph.unreadable;
  for (const NamedTensor& stored : graph.initializers) {
    // In a subgraph, it may be the default of an input that is given.
    if (outer_ == nullptr || !values_.contains(stored.name)) add_initializer(stored);
  }
  for (const ValueInfo& output : graph.outputs) read_.insert(output.name);
  add_nodes(graph.nodes, graph.outputs);
  Values outputs;
  for (const ValueInfo& output : graph.outputs) {
    with_context([&] { return fmt::format("output \"{}\"", output.name); },
                 [&] {
                   const Value& value = outputs.emplace_back(find(output.name));
                   if (outer_ != nullptr && std::holds_alternative<Sequence>(value)) return;
                   if (!(*this)[output.name].exists()) fail("it has no value.");
                   require_declared_dtype(output, std::get<Var>(value));
                 });
  }
  return outputs;
}

Values Scope::add_subgraph(const GraphProto& graph, const Values& arguments) const {
  if (arguments.size() != graph.inputs.size()) {
    fail("the graph \"{}\" has {} inputs, but is given {}.", graph.name, graph.inputs.size(),
         arguments.size());
  }
  // Tracing a body turns the interceptor off.
  const Override folding(Access::data(import_.graph).building.interceptor, import_.folding());
  const Override deeper(import_.depth, import_.depth + 1);
  Scope inner(import_, opsets_);
  inner.outer_ = this;
  inner.arguments_ = arguments_;
  for (std::size_t i = 0; i < arguments.size(); ++i)
    inner.define(graph.inputs[i].name, arguments[i]);
  return inner.add_graph(graph);
}

Values Scope::add_function(const FunctionProto& function, const NodeProto& call) const {
  if (call.inputs.size() > function.inputs.size()) {
    fail("the function has {} inputs, but is given {}.", function.inputs.size(),
         call.inputs.size());
  }
  for_each_subgraph(
      call, [](const GraphProto&) { fail("a graph as a function's attribute is not supported."); });
  Attributes arguments = attributes(call);
  arguments.insert(function.defaults.begin(), function.defaults.end());
  Opsets opsets = function.opsets;
  opsets.insert(opsets_.begin(), opsets_.end());

  const Override deeper(import_.depth, import_.depth + 1);
  Scope inner(import_, opsets);
  inner.arguments_ = &arguments;
  for (std::size_t i = 0; i < function.inputs.size(); ++i) {
    const bool is_given = i < call.inputs.size() && !call.inputs[i].empty();
    inner.define(function.inputs[i], is_given ? find(call.inputs[i]) : Var());
  }
  std::vector<ValueInfo> wanted;
  for (std::size_t i = 0; i < std::min(function.outputs.size(), call.outputs.size()); ++i) {
    if (!is_read(call.outputs[i])) continue;
    inner.read_.insert(function.outputs[i]);
    wanted.push_back({function.outputs[i]});
  }
  inner.add_nodes(function.nodes, wanted);
  Values outputs(function.outputs.size());
  for (std::size_t i = 0; i < std::min(outputs.size(), call.outputs.size()); ++i) {
    if (is_read(call.outputs[i])) outputs[i] = inner.find(function.outputs[i]);
  }
  return outputs;
}

void Scope::define_outputs(const NodeProto& node, const Values& results) {
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const std::string& name = node.outputs[i];
    if (name.empty()) continue;
    const Var* const tensor = i < results.size() ? std::get_if<Var>(&results[i]) : nullptr;
    if (i >= results.size() || (tensor != nullptr && !tensor->exists() && is_read(name)))
      fail("its output {}, \"{}\", is not supported.", i, name);
    const bool takes_name = import_.depth == 0 && tensor != nullptr && tensor->exists();
    define(name, takes_name ? with_name(*tensor, name) : results[i]);
  }
}

void Scope::add_node(const NodeProto& node) {
  const std::string name = qualified_name(node.domain, node.op_type);
  if (const auto function = import_.functions.find(name); function != import_.functions.end()) {
    define_outputs(node, add_function(*function->second, node));
    return;
  }
  const Converter& converter = *find_converter(name);
  Call call(*this, node);
  if (call.opset() < converter.since) {
    fail("opset {} is too old. Convert the model to opset {} or later.", call.opset(),
         converter.since);
  }
  const Values results = converter(call);
  call.require_all_read();
  define_outputs(node, results);
}

void Scope::add_nodes(const std::vector<NodeProto>& nodes, std::span<const ValueInfo> outputs) {
  for (const NodeProto& node : nodes) read_.merge(names_read(node));
  std::vector<const NodeProto*> ordered;
  for (const std::size_t index : conversion_order(nodes)) ordered.push_back(&nodes[index]);
  add_in_order(ordered, outputs);
}

void Scope::add_in_order(std::span<const NodeProto* const> nodes,
                         std::span<const ValueInfo> outputs) {
  std::vector<const NodeProto*> waiting;
  std::set<std::string> unsettled;
  const auto is_unsettled = [&](const std::string& name) { return unsettled.contains(name); };
  const auto add = [&](const NodeProto& node) {
    if (!unsettled.empty() && std::ranges::any_of(names_read(node), is_unsettled)) return false;
    try {
      with_context([&] { return fmt::format("{} {}", node.op_type, node_label(node)); },
                   [&] { add_node(node); });
    } catch (const RanksDiffer&) {
      return false;
    }
    return true;
  };
  for (const NodeProto* node : nodes) {
    if (add(*node)) continue;
    waiting.push_back(node);
    unsettled.insert(node->outputs.begin(), node->outputs.end());
  }
  if (!waiting.empty()) fork(waiting, outputs);
  if (!checks_ranks_) return;
  for (const ValueInfo& output : outputs) {
    const Var* const value = std::get_if<Var>(&find(output.name));
    if (value != nullptr && output.shape && value->rank() != std::ssize(*output.shape))
      fail("the output \"{}\" is {}, but is declared with {} axes.", output.name, *value,
           output.shape->size());
  }
}

}  // namespace pullback::onnx
// NOLINTEND(misc-no-recursion)
