// Graph: its variables, their names and their values.
#include "pullback/graph.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/memory.hpp"
#include "graph/build.hpp"
#include "graph/copy.hpp"
#include "graph/format.hpp"
#include "graph/frozen.hpp"
#include "graph/notes.hpp"

namespace pullback {
namespace {

// Integer constants as short as a shape take part in shape inference.
std::optional<std::vector<Dim>> contents_of(const Tensor& value) {
  constexpr std::int64_t most_contents = 64;
  if (is_floating(value.dtype()) || value.size() > most_contents) return {};
  const Ints numbers = value.to_vector<std::int64_t>();
  const bool wrapped =
      value.dtype() == uint64 && std::ranges::any_of(numbers, [](std::int64_t n) { return n < 0; });
  if (wrapped) return {};
  return to_shape(numbers);
}

Var add_stored(GraphData& graph, VarKind kind, std::string name, const Tensor& value) {
  if (kind == VarKind::parameter && !is_floating(value.dtype())) {
    fail("the parameter \"{}\" is {}, which cannot be trained. Make it a constant or state.", name,
         value.dtype());
  }
  Type type{value.dtype(), to_shape(value.shape())};
  if (kind == VarKind::constant) type.contents = contents_of(value);
  auto storage = std::make_shared<detail::Storage>(detail::Storage{value.owned()});
  return add_variable(graph, {std::move(name), kind, std::move(type), std::move(storage)},
                      "constant");
}

Var add_initialized(GraphData& graph, VarKind kind, std::string_view name, DType dtype,
                    const Ints& shape, const Initializer& init) {
  const std::string full_name = scoped_name(graph, name);
  const Tensor value =
      with_context([&] { return fmt::format("{} \"{}\"", kind, full_name); },
                   [&] { return initialize(init, dtype, shape, graph.seed, full_name); });
  return add_stored(graph, kind, full_name, value);
}

// A generated name ends in its variable's id, so it needs no entry in the table of names.
std::optional<std::size_t> id_in_name(std::string_view name) {
  const std::string_view digits = name.substr(name.rfind('_') + 1);
  std::size_t id = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), id).ec != std::errc())
    return {};
  return id;
}

std::optional<std::size_t> find_name(const GraphData& graph, const std::string& name) {
  const std::optional<std::size_t> id = id_in_name(name);
  if (id && *id < graph.variables.size() && graph.variables[*id].name == name) return id;
  const auto found = graph.names.find(name);
  return found == graph.names.end() ? std::nullopt : std::optional<std::size_t>(found->second);
}

void record_name(GraphData& graph, const std::string& name, std::size_t id) {
  if (id_in_name(name) != id) graph.names.emplace(name, id);
}

void require_free_name(const GraphData& graph, const std::string& name) {
  if (const std::optional<std::size_t> taken = find_name(graph, name)) {
    const detail::VarData& other = graph.variables[*taken];
    fail("the name \"{}\" is taken by the {} {}.", name, other.kind, other.type);
  }
}

std::string generate_name(const GraphData& graph, std::string_view stem) {
  const auto is_taken = [&](const std::string& name) {
    return (!graph.names.empty() && graph.names.contains(name)) ||
           (graph.building.is_reserved && graph.building.is_reserved(name));
  };
  std::string name = graph.building.scope;
  name.append(stem).append("_").append(std::to_string(graph.variables.size()));
  // Another variable with a name that ends in this id is in the table.
  if (!is_taken(name)) return name;
  const std::string base = name;
  for (int n = 2; find_name(graph, name) || is_taken(name); ++n)
    name = fmt::format("{}_{}", base, n);
  return name;
}

bool is_updatable(Var variable) {
  return variable.kind() == VarKind::parameter || variable.kind() == VarKind::state;
}

void require_fits(Var target, const Type& type) {
  if (!is_updatable(target)) {
    fail("cannot change the {} \"{}\". Only parameters and state can change.", target.kind(),
         target.name());
  }
  const auto may_match = [](const Dim& a, const Dim& b) { return is_equal(a, b) != Truth::no; };
  if (type.dtype != target.dtype() || !std::ranges::equal(type.shape, target.shape(), may_match)) {
    fail("cannot store {} in \"{}\", which is {}.", type, target.name(), target);
  }
}

Node reader_as_setting(Var variable) {
  for (const Node& node : variable.graph().nodes()) {
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.input(i) == variable && input_spec(node.op(), i).role == Role::setting) return node;
    }
  }
  return {};
}

}  // namespace

std::string scoped_name(const GraphData& graph, std::string_view name) {
  if (name.empty()) fail("a name cannot be empty.");
  return graph.building.scope + std::string(name);
}

bool has_default_name(Var variable) {
  if (variable.kind() != VarKind::result && variable.kind() != VarKind::constant) return false;
  const std::string stem = (variable.producer() ? variable.producer().op().name : "constant") + "_";
  const std::string last = variable.name().substr(variable.name().rfind('/') + 1);
  return last.starts_with(stem) &&
         last.find_first_not_of("0123456789_", stem.size()) == std::string::npos;
}

void set_name(Var variable, std::string name) {
  GraphData& graph = Access::data(variable.graph());
  detail::VarData& data = Access::data(variable);
  if (name != data.name) {
    require_free_name(graph, name);
    record_name(graph, name, Access::id(variable));
    graph.names.erase(data.name);
    data.name = std::move(name);
  }
  data.name_is_generated = false;
}

Var add_variable(GraphData& graph, detail::VarData&& variable, std::string_view stem) {
  variable.name_is_generated = variable.name.empty();
  if (variable.name_is_generated) {
    variable.name = generate_name(graph, stem);
  } else {
    require_free_name(graph, variable.name);
  }
  variable.serial = graph.next_serial++;
  const std::size_t id = graph.variables.size();
  graph.variables.push_back(std::move(variable));
  try {
    record_name(graph, graph.variables.back().name, id);
  } catch (...) {
    graph.variables.pop_back();
    rethrow_to_user();
  }
  if (graph.variables.back().kind == VarKind::input) {
    for (const Dim& dim : graph.variables.back().type.shape) {
      for (const std::string& symbol : dim.symbols()) add_symbol(graph, symbol);
    }
  }
  return Access::variable(graph, id);
}

void add_symbol(GraphData& graph, const std::string& name, std::uint32_t node) {
  if (graph.symbols.contains(name)) return;
  // In this order, a transaction takes back whatever a failure leaves.
  graph.symbols_in_order.push_back(name);
  graph.symbols.emplace(name, node);
}

void require_member(const Graph& graph, Var variable) {
  if (&Access::data(variable.graph()) != &Access::data(graph)) {
    fail("\"{}\" belongs to another graph. Look up this graph's own variable by its name.",
         variable.name());
  }
}

void require_addressable(DType dtype, const Shape& shape) {
  detail::SmallVector<std::int64_t, 8> known;
  for (const Dim& dim : shape) known.push_back(dim.is_constant() ? dim.value() : 1);
  dense_bytes(dtype, known);
}

void require_valid_update(Var target, Var next) {
  require_member(target.graph(), next);
  require_fits(target, next.type());
}

void refuse_update_in_body(const std::string& state) {
  fail("the update of \"{}\" is declared inside a body. Carry the value through it instead.",
       state);
}

std::string_view to_string(VarKind kind) {
  constexpr std::array<std::string_view, 5> names = {"input", "parameter", "constant", "state",
                                                     "result"};
  return enumerator_name(kind, names, "VarKind");
}

GraphData::GraphData(std::uint64_t random_seed)
    : Ir{.seed = random_seed}, self(Access::unowned(*this)) {}

NameScope::NameScope(Graph& graph, std::string_view name)
    : graph_(Access::shared(graph)), outer_length_(graph_->building.scope.size()) {
  graph_->building.scope = scoped_name(*graph_, name) + "/";
}

NameScope::~NameScope() { graph_->building.scope.resize(outer_length_); }

Graph::Graph(const GraphOptions& options) : data_(detail::make_graph_data(options.seed)) {}

Graph Graph::clone() const try {
  Graph copy = empty_like(*this);
  GraphCopier(*this, copy).copy_model(variables());
  return copy;
} catch (...) {
  rethrow_to_user();
}

std::uint64_t Graph::seed() const { return Access::data(*this).seed; }

const Metadata& Graph::metadata() const { return Access::data(*this).metadata; }

void Graph::set_metadata(Metadata metadata) { Access::data(*this).metadata = std::move(metadata); }

Var Graph::input(std::string_view name, DType dtype, Shape shape) {
  GraphData& graph = Access::data(*this);
  for (const Dim& dim : shape) {
    if (is_less(dim, 0) == Truth::yes) {
      fail(
          "the input \"{}\" has the negative extent {} in {}. Name an extent that varies, as in "
          "\"batch\".",
          name, dim, shape);
    }
  }
  require_addressable(dtype, shape);
  return add_variable(graph, {scoped_name(graph, name), VarKind::input, {dtype, std::move(shape)}});
}

Var Graph::parameter(std::string_view name, const Tensor& value) {
  return add_stored(*data_, VarKind::parameter, scoped_name(Access::data(*this), name), value);
}

Var Graph::parameter(std::string_view name, DType dtype, const Ints& shape,
                     const Initializer& init) {
  return add_initialized(Access::data(*this), VarKind::parameter, name, dtype, shape, init);
}

Var Graph::state(std::string_view name, const Tensor& value) {
  return add_stored(*data_, VarKind::state, scoped_name(Access::data(*this), name), value);
}

Var Graph::state(std::string_view name, DType dtype, const Ints& shape, const Initializer& init) {
  return add_initialized(Access::data(*this), VarKind::state, name, dtype, shape, init);
}

Var Graph::constant(const Tensor& value) {
  return add_stored(Access::data(*this), VarKind::constant, "", value);
}

Var Graph::constant(std::string_view name, const Tensor& value) {
  return add_stored(*data_, VarKind::constant, scoped_name(Access::data(*this), name), value);
}

Var Graph::constant(std::string_view name, DType dtype, const Ints& shape,
                    const Initializer& init) {
  return add_initialized(Access::data(*this), VarKind::constant, name, dtype, shape, init);
}

Var Graph::find(std::string_view name) const {
  GraphData& graph = Access::data(*this);
  const std::optional<std::size_t> id = find_name(graph, std::string(name));
  return id ? Access::variable(graph, *id) : Var();
}

Var Graph::operator[](std::string_view name) const {
  if (const Var found = find(name); found.exists()) return found;
  std::vector<std::string> known;
  for (const Var variable : variables()) known.push_back(variable.name());
  fail("there is no variable \"{}\".{}", name, suggest(name, known));
}

std::vector<Var> Graph::variables() const {
  std::vector<Var> all(Access::data(*this).variables.size());
  for (std::size_t id = 0; id < all.size(); ++id) all[id] = Access::variable(*data_, id);
  return all;
}

std::vector<Var> Graph::variables(VarKind kind) const {
  GraphData& graph = Access::data(*this);
  std::vector<Var> chosen;
  for (std::size_t id = 0; id < graph.variables.size(); ++id) {
    if (graph.variables[id].kind == kind) chosen.push_back(Access::variable(graph, id));
  }
  return chosen;
}

std::vector<Var> Graph::optional_inputs() const {
  std::vector<Var> chosen = variables();
  std::erase_if(chosen, [](Var variable) { return !notes_of(variable).is_optional_input; });
  return chosen;
}

std::vector<Node> Graph::nodes() const {
  std::vector<Node> all(Access::data(*this).nodes.size());
  for (std::size_t id = 0; id < all.size(); ++id) all[id] = Access::node(*data_, id);
  return all;
}

const std::vector<Var>& Graph::outputs() const { return Access::data(*this).outputs; }

void Graph::set_outputs(std::vector<Var> outputs) {
  for (const Var output : outputs) require_member(*this, output);
  Access::data(*this).outputs = std::move(outputs);
}

void Graph::set_value(Var variable, const Tensor& value) {
  require_member(*this, variable);
  require_fits(variable, {value.dtype(), to_shape(value.shape())});
  detail::Storage& storage = *Access::data(variable).storage;
  storage.value = value.owned();
  ++storage.version;
}

void Graph::set_update(Var state, Var next) {
  require_member(*this, state);
  if (state.kind() != VarKind::state) {
    fail("only state has a declared update, but \"{}\" is a {}.", state.name(), state.kind());
  }
  if (data_->building.open_traces > 0) refuse_update_in_body(state.name());
  if (next.exists()) require_valid_update(state, next);
  Access::data(state).update = next;
  ++data_->planning.revision;
}

Var Graph::update(Var state) const {
  require_member(*this, state);
  return state.kind() == VarKind::state ? Access::data(state).update : Var();
}

void Graph::freeze(Var variable) {
  require_member(*this, variable);
  if (variable.kind() == VarKind::constant) return;
  if (!is_updatable(variable)) {
    fail("cannot freeze the {} \"{}\", which has no stored value.", variable.kind(),
         variable.name());
  }
  detail::VarData& data = Access::data(variable);
  data.thawed = std::exchange(data.kind, VarKind::constant);
  ++data_->planning.revision;
}

void Graph::unfreeze(Var variable) {
  require_member(*this, variable);
  if (is_updatable(variable)) return;
  detail::VarData& data = Access::data(variable);
  const bool trainable = is_floating(data.type.dtype) || data.thawed == VarKind::state;
  if (data.kind != VarKind::constant || !trainable) {
    fail("cannot unfreeze the {} \"{}\" ({}). Only a floating-point constant can be trained.",
         data.kind, data.name, data.type);
  }
  if (data.thawed != VarKind::parameter && !notes_of(variable).untrainable.empty())
    fail("cannot unfreeze \"{}\": {}", data.name, notes_of(variable).untrainable);
  if (const Node reader = is_fixed(variable) ? reader_as_setting(variable) : Node()) {
    fail("cannot unfreeze \"{}\": {} has taken its shape from it. Unfreeze it before that.",
         data.name, label(reader));
  }
  data.kind = data.thawed == VarKind::state ? VarKind::state : VarKind::parameter;
  data.type.contents.reset();
  ++data_->planning.revision;
}

}  // namespace pullback
