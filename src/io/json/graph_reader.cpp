// From a graph file's JSON to a Graph.
#include <algorithm>
#include <functional>
#include <unordered_map>

#include "graph/build.hpp"
#include "graph/format.hpp"
#include "graph/random.hpp"
#include "graph/schema.hpp"
#include "graph/symbols.hpp"
#include "io/json/graph_entry.hpp"
#include "io/json/graph_json.hpp"
#include "io/json/json_data.hpp"
#include "io/json/json_notes.hpp"
#include "io/node_order.hpp"

namespace pullback::io {
namespace {

std::vector<std::string_view> graph_keys(std::vector<std::string_view> keys = {}) {
  keys.insert(keys.end(), {"seed", "metadata", "inputs", "parameters", "state", "constants",
                           "nodes", "outputs"});
  return keys;
}

template <class Map>
std::string suggest_key(std::string_view given, const Map& map) {
  std::vector<std::string> known;
  for (const auto& member : map) known.push_back(member.first);
  std::ranges::sort(known);
  return suggest(given, known);
}

std::string read_name(const Json& value) {
  if (read_text(value).empty()) fail("a name cannot be empty.");
  return read_text(value);
}

// Empty for an optional input that is absent.
std::string read_input_name(const Json& value) { return value.is_null() ? "" : read_name(value); }

std::string read_symbol(const Json& value) {
  const Dim dim(read_text(value));
  if (!dim.is_symbol()) fail_expected("the name of a symbol", value);
  return to_string(dim);
}

Attr read_setting(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (is_number(value)) return read_number<double>(value);
  if (!value.is_string()) fail_expected("a number, text, true or false", value);
  return read_text(value);
}

Initializer read_initializer(const Json& value) {
  if (!value.is_object()) fail_expected(R"(an object such as {"kind": "normal"})", value);
  const JsonObject object(value);
  Initializer initializer{object.get("kind", read_text)};
  for (const auto& [key, setting] : object.members()) {
    if (key == "kind") continue;
    initializer.attrs.emplace_back(key, object.find(key, read_setting).value_or(Attr()));
  }
  return initializer;
}

struct PendingInput {
  Entry entry;
  std::string name;
  Type type;
};

struct PendingNode {
  Entry entry;
  const OpDef* op;
  std::vector<std::string> inputs, outputs, symbols;
  std::string origin;
  bool differentiated;
  Attrs attrs;
};

// A key that was saved holds the seed of its day, and a step.
void reseed_key(Graph& graph) {
  const Var key = graph.find(random_key_name);
  if (!key.exists() || key.kind() != VarKind::state) return;
  if (key.dtype() != uint64 || key.shape() != Shape{2}) return;
  const std::uint64_t step = key.value().values<std::uint64_t>()[1];
  graph.set_value(key, Tensor::from<std::uint64_t>({2}, {graph.seed(), step}));
}

class GraphReader {
 public:
  GraphReader(const JsonObject& object, const ListedTensors* weights, std::uint64_t seed, int depth)
      : object_(object), weights_(weights), depth_(depth), graph_({.seed = seed}) {
    Access::data(graph_).is_body = depth > 0;
  }

  Graph read() && {
    const Override reserved(Access::data(graph_).building.is_reserved,
                            [&](const std::string& name) { return defined_.contains(name); });
    each("inputs", &GraphReader::read_input);
    each("nodes", &GraphReader::read_node);
    add_ready_inputs();
    for (const char* section : stored_sections) each(section, &GraphReader::add_stored);
    add_nodes();
    each("state", &GraphReader::add_update);
    const auto named = [&](const Json& name) { return variable(read_name(name)); };
    graph_.set_outputs(object_.find("outputs", list_of(named)).value_or(std::vector<Var>()));
    graph_.set_metadata(object_.find("metadata", read_metadata).value_or(Metadata()));
    return std::move(graph_);
  }

 private:
  void each(std::string_view section, void (GraphReader::*step)(const Entry&, const JsonObject&)) {
    for_each_entry(object_, section, std::bind_front(step, this));
  }

  std::string define(const std::string& name, const Entry& entry) {
    const auto [known, is_new] = defined_.try_emplace(name, entry);
    if (!is_new) {
      fail("{}[{}] has the name {} too. Each variable needs its own.", known->second.section,
           known->second.index, quote(name));
    }
    return name;
  }

  const Entry& definition(const std::string& name) const {
    const auto known = defined_.find(name);
    if (known == defined_.end()) {
      fail("there is no variable {}.{}", quote(name), suggest_key(name, defined_));
    }
    return known->second;
  }

  Var variable(const std::string& name) const {
    if (const Var found = graph_.find(name); found.exists()) return found;
    definition(name);
    const std::string symbol = awaited_symbol(inputs_[inputs_added_]).value();
    fail(
        "the input {} is needed before {} introduces the symbol {}, which {} uses. Rename the "
        "symbol, or list that node earlier.",
        quote(name), nodes_[introducers_.at(symbol)].entry.label(), quote(symbol),
        inputs_[inputs_added_].entry.label());
  }

  void read_input(const Entry& entry, const JsonObject& object) {
    object.allow({"name", "dtype", "shape", "doc", "untrainable"});
    inputs_.push_back({entry,
                       define(object.get("name", read_name), entry),
                       {object.get("dtype", read_dtype), object.get("shape", list_of(read_dim))}});
  }

  std::optional<std::string> awaited_symbol(const PendingInput& input) const {
    for (const std::string& symbol : symbols_of(input.type.shape)) {
      const auto node = introducers_.find(symbol);
      if (node != introducers_.end() && !graph_.find(nodes_[node->second].outputs[0]).exists())
        return symbol;
    }
    return {};
  }

  // Inputs keep their order, and one whose shape uses a node's symbol comes after that node.
  void add_ready_inputs() {
    for (; inputs_added_ < inputs_.size(); ++inputs_added_) {
      const PendingInput& input = inputs_[inputs_added_];
      if (awaited_symbol(input)) return;
      input.entry.read([&](const JsonObject& object) {
        set_notes(graph_.input(input.name, input.type.dtype, input.type.shape), read_notes(object));
      });
    }
  }

  Tensor stored_value(const JsonObject& object, const std::string& name) const {
    const DType dtype = object.get("dtype", read_dtype);
    const Ints shape = object.get("shape", list_of(read_number<std::int64_t>));
    const std::optional<std::string> tensor = named_tensor(object);
    const std::optional<Initializer> init = object.find("init", read_initializer);
    if (object.find("data") != nullptr) {
      if (init || tensor)
        fail(R"(it has both "data" and "{}". Keep one.)", init ? "init" : "tensor");
      return object.get("data", [&](const Json& data) { return read_data(data, dtype, shape); });
    }
    const std::optional<std::string> wanted = wanted_tensor(object, depth_ > 0);
    const std::string key = wanted.value_or("");
    const bool looks_up = weights_ != nullptr && wanted;
    if (looks_up && weights_->contains(key)) {
      const ListedTensor& listed = weights_->at(key);
      if (listed.dtype == dtype && listed.shape == shape) return listed.value();
      fail("it is {}{}, but the weights have {} as {}{}{}.", dtype, shape, quote(key),
           listed.dtype_name, listed.shape, listed.dtype ? "" : ", which is not supported");
    }
    if (init && !(looks_up && tensor)) return initialize(*init, dtype, shape, graph_.seed(), name);
    if (looks_up) fail("the weights have no tensor {}.{}", quote(key), suggest_key(key, *weights_));
    fail(R"(it has no value. Give it "data" or "init", or a "tensor" of a "weights" file.)");
  }

  void add_stored(const Entry& entry, const JsonObject& object) {
    std::vector<std::string_view> keys = {"name",   "dtype", "shape",          "data",       "init",
                                          "tensor", "doc",   "optional_input", "untrainable"};
    if (entry.section == "state") keys.emplace_back("update");
    if (entry.section != "constants") keys.emplace_back("frozen");
    object.allow(keys);
    const std::string name = define(object.get("name", read_name), entry);
    const Tensor value = stored_value(object, name);
    const Var stored = entry.section == "parameters" ? graph_.parameter(name, value)
                       : entry.section == "state"    ? graph_.state(name, value)
                                                     : graph_.constant(name, value);
    set_notes(stored, read_notes(object));
    if (object.find("frozen", read_number<bool>).value_or(false)) graph_.freeze(stored);
  }

  void add_update(const Entry&, const JsonObject& object) {
    const Var state = graph_[object.get("name", read_name)];
    const bool frozen = state.kind() == VarKind::constant;
    graph_.unfreeze(state);
    const auto named = [&](const Json& name) { return variable(read_name(name)); };
    graph_.set_update(state, object.find("update", named).value_or(Var()));
    if (frozen) graph_.freeze(state);
  }

  Subgraph read_body(const Json& value) const {
    const JsonObject body(value);
    body.allow(graph_keys());
    const auto seed = body.find("seed", read_number<std::uint64_t>).value_or(graph_.seed());
    return std::make_shared<const Graph>(GraphReader(body, weights_, seed, depth_ + 1).read());
  }

  Attr read_attr(AttrType type, const Json& value) const {
    // A single value stands for a list of one.
    const auto items = [&](auto read_item) {
      return value.is_array() ? Attr(list_of(read_item)(value)) : Attr(read_item(value));
    };
    switch (type) {
      case AttrType::flag: return read_number<bool>(value);
      case AttrType::integer: return read_number<std::int64_t>(value);
      case AttrType::number: return read_number<double>(value);
      case AttrType::text: return read_text(value);
      case AttrType::dtype: return read_dtype(value);
      case AttrType::dim: return read_dim(value);
      case AttrType::integers: return items(read_number<std::int64_t>);
      case AttrType::numbers: return items(read_number<double>);
      case AttrType::dims: return items(read_dim);
      default: return read_body(value);
    }
  }

  Attrs read_attrs(const OpDef& op, const JsonObject& object) {
    Attrs attrs;
    for (const auto& [name, given] : object.members()) {
      const AttrType type = op.attrs[attr_index(op.attrs, name)].type;
      const auto read = [&](const Json& value) { return read_attr(type, value); };
      attrs.emplace_back(name, object.find(name, read).value_or(Attr()));
    }
    // Nodes that come earlier, and name no stream, must not be given this one's.
    if (op.traits.random) reserve_streams(Access::data(graph_), op, resolve_attrs(op.attrs, attrs));
    return attrs;
  }

  void read_node(const Entry& entry, const JsonObject& object) {
    object.allow(
        {"op", "inputs", "outputs", "attrs", "symbols", "origin", "differentiated", "notes"});
    const std::vector<std::string> none;
    PendingNode node{entry,
                     &find_op(object.get("op", read_text)),
                     object.find("inputs", list_of(read_input_name)).value_or(none),
                     object.get("outputs", list_of(read_name)),
                     object.find("symbols", list_of(read_symbol)).value_or(none),
                     object.find("origin", read_text).value_or(""),
                     object.find("differentiated", read_number<bool>).value_or(false)};
    if (node.outputs.empty()) fail("outputs: name at least one.");
    if (const auto attrs =
            object.find("attrs", [](const Json& value) { return JsonObject(value); })) {
      node.attrs =
          with_context([&] { return node.op->name; }, [&] { return read_attrs(*node.op, *attrs); });
    }
    for (const std::string& name : node.outputs) define(name, entry);
    for (const std::string& symbol : node.symbols) {
      const auto [known, is_new] = introducers_.try_emplace(symbol, entry.index);
      if (!is_new) fail("nodes[{}] introduces the symbol {} too.", known->second, quote(symbol));
    }
    nodes_.push_back(std::move(node));
  }

  std::vector<std::size_t> needs_of(const PendingNode& node) const {
    std::vector<std::size_t> needs;
    for (const std::string& name : node.inputs) {
      if (name.empty()) continue;
      const Entry& source = definition(name);
      if (source.section == "nodes") needs.push_back(source.index);
    }
    for (const auto& [name, attr] : node.attrs) {
      for (const std::string& symbol : symbols_of(attr)) {
        const auto source = introducers_.find(symbol);
        if (source != introducers_.end() && source->second != node.entry.index) {
          needs.push_back(source->second);
        }
      }
    }
    return needs;
  }

  void add_node(const PendingNode& node) {
    for (const std::string& symbol : node.symbols) {
      if (Access::data(graph_).symbols.contains(symbol)) {
        fail("the symbol {} is in use already. Choose another name.", quote(symbol));
      }
    }
    std::vector<Var> inputs;
    for (const std::string& name : node.inputs)
      inputs.push_back(name.empty() ? Var() : variable(name));
    const Override origin(Access::data(graph_).building.origin, parse_origin(node.origin));
    const Results results =
        apply_with_symbols(graph_, *node.op, inputs, node.attrs, node.outputs.size(), node.symbols);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) set_name(results[i], node.outputs[i]);
    Access::data(results[0].producer()).differentiated = node.differentiated;
  }

  void add_result_notes(const PendingNode& node, const Json& value) {
    const JsonObject results(value);
    results.allow({node.outputs.begin(), node.outputs.end()});
    for (const std::string& name : node.outputs) {
      const auto notes = results.find(name, [](const Json& members) {
        JsonObject(members).allow({"doc", "untrainable"});
        return read_notes(JsonObject(members));
      });
      if (notes) set_notes(graph_[name], *notes);
    }
  }

  void add_nodes() {
    std::vector<std::vector<std::size_t>> needs;
    for (const PendingNode& node : nodes_) {
      node.entry.read([&](auto&&) { needs.push_back(needs_of(node)); });
    }
    const auto label = [&](std::size_t index) { return nodes_[index].entry.label(); };
    for (const std::size_t index : node_order(needs, label)) {
      nodes_[index].entry.read([&](const JsonObject& object) {
        add_node(nodes_[index]);
        if (object.find("notes") != nullptr)
          object.get("notes", [&](const Json& notes) { add_result_notes(nodes_[index], notes); });
      });
      add_ready_inputs();
    }
  }

  JsonObject object_;
  const ListedTensors* weights_;
  int depth_;
  Graph graph_;
  std::unordered_map<std::string, Entry> defined_;
  /// Each symbol that a node names as its own, with that node's index.
  std::unordered_map<std::string, std::size_t> introducers_;
  std::vector<PendingInput> inputs_;
  std::size_t inputs_added_ = 0;
  std::vector<PendingNode> nodes_;
};

}  // namespace

std::optional<std::string> read_preamble(const Json& document) {
  const JsonObject object(document);
  const std::optional<std::string> format = object.find("format", read_text);
  const bool is_ours = format && same_word(*format, "pullback");
  if (format && !is_ours) fail(R"(the format is {}, not "pullback".)", quote(*format));
  // Before the keys, since a newer version may have new ones.
  const auto version = object.find("version", read_number<std::int64_t>);
  if (is_ours && version > graph_file_version) {
    fail("the file has version {}, but this Pullback reads up to version {}. Use a newer Pullback.",
         *version, graph_file_version);
  }
  object.allow(graph_keys({"$schema", "format", "version", "weights"}));
  if (!is_ours || version < 1) {
    fail(R"(a graph file needs "format": "pullback" and "version": {}.)", graph_file_version);
  }
  return object.find("weights", read_name);
}

Graph read_graph(const Json& document, const ListedTensors* weights, const LoadOptions& options) {
  check_graph_size(document, weights);
  if (weights != nullptr) check_weights(document, *weights);
  const JsonObject object(document);
  const std::uint64_t seed = object.find("seed", read_number<std::uint64_t>).value_or(0);
  Graph graph = GraphReader(object, weights, options.seed.value_or(seed), 0).read();
  if (options.seed) reseed_key(graph);
  return graph;
}

}  // namespace pullback::io
