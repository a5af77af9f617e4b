// Adding a node: type inference, and the book-keeping of symbols.
#include <algorithm>

#include "core/float_mode.hpp"
#include "graph/build.hpp"
#include "graph/expansion.hpp"
#include "graph/format.hpp"
#include "graph/op_names.hpp"
#include "graph/random.hpp"
#include "graph/registry.hpp"
#include "graph/schema.hpp"
#include "graph/size.hpp"
#include "graph/symbols.hpp"
#include "graph/transaction.hpp"

namespace pullback {
namespace {

// Ties the node to those whose fresh symbols its attributes use.
void find_anchors(GraphData& graph, detail::NodeData& node) {
  for (const Attr& attr : node.attrs) {
    for (const std::string& symbol : symbols_of(attr)) {
      const auto known = graph.symbols.find(symbol);
      if (known != graph.symbols.end()) {
        if (known->second != detail::no_node) node.anchors.push_back(known->second);
      } else if (graph.is_body) {
        add_symbol(graph, symbol);
      } else {
        fail("no input has the symbol \"{}\".{}", symbol, suggest(symbol, graph.symbols_in_order));
      }
    }
  }
}

// Expands the node, notes the types that come out, and takes the expansion back.
Types infer_by_expansion(GraphData& graph, const Inference& node) {
  Types types;
  {
    const Transaction trial(graph.self);
    const Override plain(graph.building.interceptor, nullptr);
    for (const Var result : expand_node(node)) types.push_back(result.type());
  }
  // Symbols that went with the expansion become the node's own.
  const auto is_known = [&](const Dim& dim) {
    return std::ranges::all_of(dim.symbols(),
                               [&](auto& name) { return graph.symbols.contains(name); });
  };
  std::vector<Dim*> orphans;
  for (Type& type : types) {
    if (type.contents && !std::ranges::all_of(*type.contents, is_known)) type.contents.reset();
    for (Dim& dim : type.shape) {
      if (!is_known(dim)) orphans.push_back(&dim);
    }
  }
  Bindings replacements;
  for (Dim* dim : orphans) {
    const auto [entry, is_new] = replacements.try_emplace(to_string(*dim));
    if (is_new) entry->second = node.fresh_dim();
    *dim = entry->second;
  }
  return types;
}

// Whether the node's float32 results could as well be computed in float64, and nothing chose.
bool follows_weak_inputs(const Node& node) {
  // An exporter's own nodes borrow the names of ops, but have no attributes.
  if (node.is(op::cast)) return !node.op().attrs.empty() && node.flag("weak");
  bool has_weak = false;
  for (std::size_t i = 0; i < node.inputs().size(); ++i) {
    const Var input = node.input(i);
    if (!input.exists() || !is_floating(input.dtype())) continue;
    if (!Access::data(input).is_weak || input_spec(node.op(), i).role == Role::setting)
      return false;
    has_weak = true;
  }
  const auto decides_dtypes = [](const AttrSpec& spec) {
    return spec.type == AttrType::dtype || spec.type == AttrType::graph;
  };
  // A user's op may lack float64, and a draw or a shape may depend on the dtype.
  return has_weak && !is_users(node.op()) && !node.op().traits.random &&
         Access::data(node).symbols.empty() &&
         std::ranges::none_of(node.op().attrs, decides_dtypes);
}

void check_result(const Type& type) {
  for (const Dim& dim : type.shape) {
    if (is_less(dim, 0) == Truth::yes)
      fail("the result would be {}, with a negative extent.", type);
  }
  require_addressable(type.dtype, type.shape);
}

}  // namespace

Dim Inference::fresh_dim() const {
  GraphData& data = Access::data(graph());
  const std::uint32_t node = Access::id(*this);
  std::vector<std::string>& symbols = Access::data(*this).symbols;
  // The list holds the node's own symbols, then the wishes that are left.
  const auto is_wish = [&](const std::string& name) { return !data.symbols.contains(name); };
  auto next = std::ranges::find_if(symbols, is_wish);
  for (std::size_t n = data.symbols.size(); next == symbols.end(); ++n) {
    const std::string name = fmt::format("_{}", n);
    if (is_wish(name)) next = symbols.insert(symbols.end(), name);
  }
  add_symbol(data, *next, node);
  return *next;
}

void Inference::set_attr(std::string_view name, const Attr& value) const {
  const std::size_t index = attr_index(op().attrs, name);
  Access::data(*this).attrs[index] = conform(op().attrs[index], value);
}

Results add_node(GraphData& graph, detail::NodeData&& node, std::size_t requested_outputs,
                 Types known) {
  const DefaultFloatMode float_mode;
  const auto id = static_cast<std::uint32_t>(graph.nodes.size());
  detail::NodeData& data = graph.nodes.push_back(std::move(node));
  const OpDef& op = *data.op;
  if (!data.origin) data.origin = graph.building.origin;
  reserve_streams(graph, op, data.attrs);
  const Inference inference = Access::inference(Access::node(graph, id), requested_outputs);

  Types types = with_context(
      [&] { return op.name; },
      [&] {
        Types inferred = std::move(known);
        if (inferred.empty()) {
          inferred = op.infer ? op.infer(inference) : infer_by_expansion(graph, inference);
          std::ranges::for_each(inferred, check_result);
        }
        if (inferred.empty()) fail("it has no results, but needs at least one.");
        if (inferred.size() < requested_outputs) {
          fail("{} outputs are named, but it has {}.", requested_outputs, inferred.size());
        }
        data.size_so_far = checked_size(graph, inferred.size());
        find_anchors(graph, data);
        return inferred;
      });
  std::erase_if(data.symbols, [&](const std::string& name) {
    const auto symbol = graph.symbols.find(name);
    return symbol == graph.symbols.end() || symbol->second != id;
  });
  const bool from_invariants = std::ranges::all_of(
      data.inputs, [](Var input) { return !input.exists() || Access::data(input).is_invariant(); });
  const bool follows_weak = follows_weak_inputs(inference);
  for (Type& type : types) {
    const bool is_weak = follows_weak && type.dtype == float32;
    data.outputs.push_back(add_variable(graph,
                                        {.kind = VarKind::result,
                                         .type = std::move(type),
                                         .node = id,
                                         .from_invariants = from_invariants,
                                         .is_weak = is_weak},
                                        op.name));
  }
  if (graph.building.interceptor) {
    if (Results others = graph.building.interceptor(inference); !others.empty()) return others;
  }
  return {data.outputs.begin(), data.outputs.end()};
}

}  // namespace pullback
