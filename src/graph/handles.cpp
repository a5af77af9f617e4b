// Var and Node: reading a graph.
#include "graph/axes.hpp"
#include "graph/build.hpp"
#include "graph/data.hpp"
#include "graph/format.hpp"
#include "graph/schema.hpp"

namespace pullback {
namespace {

template <class T>
const T& typed_attr(const Node& node, std::string_view name) {
  const Attr& attr = node.attr(name);
  if (const T* value = std::get_if<T>(&attr.value())) return *value;
  fail("the attribute \"{}\" is {}, which is not the type that was asked for.", name, attr);
}

// Out of line, so that the checks before every access stay a few instructions.
[[noreturn, gnu::noinline]] void refuse_handle(const GraphData* graph, std::uint32_t serial,
                                               bool is_var) {
  if (graph != nullptr && detail::has_outlived(graph, serial)) {
    fail(
        "this {} has outlived its graph. Keep the Graph in a variable while you use its handles. "
        "After assigning to a Graph, look them up again by name.",
        is_var ? "Var" : "Node");
  }
  if (!is_var) fail("this Node stands for no node.");
  if (graph == nullptr) fail("this Var is empty; it stands for no variable.");
  fail("this variable is not in its graph. It was made inside a body or a call that failed.");
}

}  // namespace

GraphData& Access::data(const Graph& graph) {
  if (!graph.data_) fail("this graph has been moved from.");
  return *graph.data_;
}

detail::VarData& Access::data(Var variable) {
  GraphData* const graph = variable.graph_;
  if (graph == nullptr || detail::has_outlived(graph, variable.serial_) ||
      variable.id_ >= graph->variables.size() ||
      graph->variables[variable.id_].serial != variable.serial_)
    refuse_handle(graph, variable.serial_, true);
  return graph->variables[variable.id_];
}

Var Access::variable(GraphData& graph, std::size_t id) {
  Var variable;
  variable.graph_ = &graph;
  variable.id_ = static_cast<std::uint32_t>(id);
  variable.serial_ = graph.variables[id].serial;
  return variable;
}

detail::NodeData& Access::data(const Node& node) {
  if (!node || detail::has_outlived(node.graph_, node.serial_) ||
      node.id_ >= node.graph_->nodes.size())
    refuse_handle(node.graph_, node.serial_, false);
  return node.graph_->nodes[node.id_];
}

Graph& Var::graph() const {
  Access::data(*this);
  return graph_->self;
}

const std::string& Var::name() const { return Access::data(*this).name; }

Var Var::named(std::string_view name) const {
  set_name(*this, scoped_name(Access::data(graph()), name));
  return *this;
}

VarKind Var::kind() const { return Access::data(*this).kind; }

const Type& Var::type() const { return Access::data(*this).type; }

const Dim& Var::dim(std::int64_t axis) const { return shape()[normalize_axis(axis, *this)]; }

const Tensor& Var::value() const {
  const detail::VarData& data = Access::data(*this);
  if (!data.storage) {
    fail("the {} \"{}\" has no stored value. Use an Interpreter to run it.", data.kind, data.name);
  }
  return data.storage->value;
}

Node Var::producer() const {
  const std::uint32_t node = Access::data(*this).node;
  return node == detail::no_node ? Node() : Access::node(*graph_, node);
}

Graph& Node::graph() const {
  Access::data(*this);
  return graph_->self;
}

const OpDef& Node::op() const { return *Access::data(*this).op; }

bool Node::is(std::string_view op) const { return *this && this->op().name == op; }

std::span<const Var> Node::inputs() const { return Access::data(*this).inputs; }

std::span<const Var> Node::outputs() const { return Access::data(*this).outputs; }

Var Node::input(std::size_t index) const {
  const std::span<const Var> all = inputs();
  return index < all.size() ? all[index] : Var();
}

Var Node::output(std::size_t index) const {
  const std::span<const Var> all = outputs();
  if (index >= all.size()) fail("there is no result {}, only {}.", index, all.size());
  return all[index];
}

Attrs Node::attrs() const {
  const detail::NodeData& data = Access::data(*this);
  Attrs named;
  for (std::size_t i = 0; i < data.attrs.size(); ++i) {
    named.emplace_back(data.op->attrs[i].name, data.attrs[i]);
  }
  return named;
}

const Attr& Node::attr(std::string_view name) const {
  return Access::data(*this).attrs[attr_index(op().attrs, name)];
}

bool Node::flag(std::string_view name) const { return typed_attr<bool>(*this, name); }
std::int64_t Node::integer(std::string_view name) const {
  return typed_attr<std::int64_t>(*this, name);
}
double Node::number(std::string_view name) const { return typed_attr<double>(*this, name); }
const std::string& Node::text(std::string_view name) const {
  return typed_attr<std::string>(*this, name);
}
DType Node::dtype(std::string_view name) const { return typed_attr<DType>(*this, name); }
const Dim& Node::dim(std::string_view name) const { return typed_attr<Dim>(*this, name); }
const Ints& Node::integers(std::string_view name) const { return typed_attr<Ints>(*this, name); }
const std::vector<double>& Node::numbers(std::string_view name) const {
  return typed_attr<std::vector<double>>(*this, name);
}
const Shape& Node::dims(std::string_view name) const { return typed_attr<Shape>(*this, name); }
const Subgraph& Node::subgraph(std::string_view name) const {
  return typed_attr<Subgraph>(*this, name);
}

std::size_t Node::choice_index(std::string_view name) const {
  return choice_position(op().attrs[attr_index(op().attrs, name)], text(name));
}

std::int64_t Node::axis(std::string_view name) const {
  return normalize_axis(integer(name), input());
}

Operands::Operands(std::span<const Var> variables)
    : std::vector<Operand>(variables.begin(), variables.end()) {}

}  // namespace pullback

std::size_t std::hash<pullback::Var>::operator()(const pullback::Var& variable) const noexcept {
  return pullback::Access::id(variable);
}
