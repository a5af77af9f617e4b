#include "io/onnx/export/scope.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/frozen.hpp"
#include "graph/notes.hpp"
#include "graph/op_names.hpp"
#include "io/onnx/element_type.hpp"
#include "io/onnx/export/translation.hpp"
#include "io/tensors/raw_tensor.hpp"

// NOLINTBEGIN(misc-no-recursion): as deep as bodies are nested.
namespace pullback::onnx::exporting {

Scope::Scope(Export& model, const Graph& graph, Scope* outer, std::string label)
    : model_(model),
      graph_(translate(graph, model.operators)),
      outer_(outer),
      label_(std::move(label)) {}

GraphProto Scope::write_main(Export& model) {
  Scope scope(model, model.source, nullptr, "");
  for (const Var variable : scope.graph_.variables()) model.names.insert(variable.name());
  scope.add_input_symbols();
  return scope.write("main", {});
}

std::string Scope::new_name(const std::string& stem) {
  for (std::size_t n = model_.names.size();; ++n) {
    std::string name = fmt::format("{}_{}", stem, n);
    if (model_.names.insert(name).second) return name;
  }
}

// No two values of a model have one name, even in different bodies.
const std::string& Scope::define(Var variable) {
  return names_[variable] = outer_ == nullptr ? variable.name() : new_name(variable.name());
}

std::string Scope::operator[](Var variable) {
  if (!variable.exists()) return "";
  if (const auto known = names_.find(variable); known != names_.end()) return known->second;
  if (const Node node = variable.producer()) {
    if (node.is(op::from_dims)) return names_[variable] = dims(node.dims("dims"));
    if (!node.is(op::identity)) fail("{}: its expansion reads its own result.", node.op().name);
    return names_[variable] = (*this)[node.input()];
  }
  const Tensor& value = variable.value();
  if ((outer_ != nullptr || is_literal(variable, model_.source)) &&
      value.byte_size() < least_external_bytes)
    return names_[variable] = constant(value);
  model_.initializers.push_back(
      {define(variable), value, kind_when_thawed(variable), is_frozen(variable)});
  if (const std::string& cause = notes_of(variable).untrainable; !cause.empty())
    model_.initializers.back().metadata.emplace(untrainable_key, cause);
  return names_[variable];
}

std::string Scope::add(std::string type, std::vector<std::string> inputs, Attributes attributes) {
  std::string name = new_name(type);
  proto_.nodes.push_back({std::move(type), std::move(inputs), {name}, std::move(attributes), name});
  return name;
}

std::string Scope::constant(const Tensor& value) {
  std::string& name =
      constants_[fmt::format("{}{}{}", value.dtype(), value.shape(), io::bytes_of(value))];
  if (name.empty()) name = add("Constant", {}, {{"value", value}});
  return name;
}

// A runtime takes extents of one name to be equal, so those that depend on data have none.
ValueInfo Scope::describe(const std::string& name, Var variable) const {
  const auto is_fixed = [&](const std::string& symbol) {
    return model_.input_symbols.contains(symbol) &&
           Access::data(graph_).symbols.at(symbol) == detail::no_node;
  };
  std::vector<Dimension> shape;
  for (const Dim& extent : variable.shape()) {
    if (extent.is_constant()) {
      shape.emplace_back(extent.value());
    } else {
      shape.emplace_back(std::ranges::all_of(extent.symbols(), is_fixed) ? to_string(extent) : "");
    }
  }
  return {name, to_element_type(variable.dtype()), std::move(shape)};
}

void Scope::add_operator(const Node& node, const Operator& op) {
  const std::size_t dot = op.type.rfind('.');
  NodeProto proto{op.type.substr(dot + 1)};
  if (dot != std::string::npos) proto.domain = op.type.substr(0, dot);
  for (const auto& [name, value] : op.attributes) {
    if (std::holds_alternative<std::monostate>(value)) {
      proto.metadata[name] = "true";
    } else {
      proto.attributes[name] = value;
    }
  }
  for (const Var input : node.inputs()) proto.inputs.push_back((*this)[input]);
  const std::string place = outer_ == nullptr ? label(node) : label_;
  for (const auto& [name, body] : op.bodies) {
    proto.attributes[name] = std::make_shared<const GraphProto>(
        Scope(model_, *body, this, place).write(name, std::span(proto.inputs).last(op.captures)));
  }
  proto.inputs.resize(proto.inputs.size() - op.captures);
  for (const Var output : node.outputs()) {
    proto.outputs.push_back(define(output));
    note_symbols(output);
  }
  proto.name = proto.outputs.front();
  if (!op.refusal.empty()) {
    proto = {op.name, proto.inputs, proto.outputs, {{"reason", op.refusal}}, place};
    proto.domain = refused_domain;
  }
  proto_.nodes.push_back(std::move(proto));
}

GraphProto Scope::write(const std::string& name, std::span<const std::string> captures) {
  proto_.name = name;
  const std::vector<Var> inputs = graph_.inputs();
  const std::size_t own = inputs.size() - captures.size();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (i < own) {
      proto_.inputs.push_back(describe(define(inputs[i]), inputs[i]));
    } else {
      names_[inputs[i]] = captures[i - own];
    }
  }
  for (const Var stored : graph_.optional_inputs())
    proto_.inputs.push_back(describe((*this)[stored], stored));
  std::unordered_set<std::string> unclaimed;
  for (const Node& node : graph_.nodes()) {
    const Operator* op = Operators::of(node);
    if (op == nullptr) continue;
    add_operator(node, *op);
    unclaimed.insert(proto_.nodes.back().outputs.begin(), proto_.nodes.back().outputs.end());
  }

  // Each output is a value of its own. In the model it has the name of its variable, and in a body
  // one of that body's nodes computes it.
  std::unordered_set<Var> listed;
  for (const Var output : graph_.outputs()) {
    std::string value = (*this)[output];
    const bool keeps_name = listed.insert(output).second && outer_ == nullptr;
    const std::string wanted = keeps_name ? output.name() : new_name(output.name());
    if (outer_ == nullptr ? value != wanted : unclaimed.erase(value) == 0) {
      proto_.nodes.push_back({"Identity", {value}, {wanted}, {}, wanted});
      value = wanted;
    }
    proto_.outputs.push_back(describe(value, output));
  }
  return std::move(proto_);
}

}  // namespace pullback::onnx::exporting
// NOLINTEND(misc-no-recursion)
