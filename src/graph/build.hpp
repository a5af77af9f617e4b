// Adding to a graph, below the level of promotion and scopes.
#pragma once

#include "graph/data.hpp"
#include "graph/origin.hpp"

namespace pullback {

/// The name within the current scope.
std::string scoped_name(const GraphData& graph, std::string_view name);

/// Gives a variable this full name, which must be free.
void set_name(Var variable, std::string name);

/// Whether a result or a constant is called as those are that were given no name. Copies and files
/// keep that.
bool has_default_name(Var variable);

/// Appends a variable. If it has no name, one is made from `stem`.
Var add_variable(GraphData& graph, detail::VarData&& variable, std::string_view stem = {});

/// Records a symbol, with the node that introduces it, unless the graph has it.
void add_symbol(GraphData& graph, const std::string& name, std::uint32_t node = detail::no_node);

/// Appends a node whose inputs have their final dtypes and whose attributes are resolved, infers
/// its results and offers it to the interceptor. `node.symbols` are wishes for the names of its
/// fresh symbols. The caller holds a Transaction, or discards the graph on failure. Types that are
/// `known` are not inferred.
Results add_node(GraphData& graph, detail::NodeData&& node, std::size_t requested_outputs,
                 Types known = {});

/// `Graph::apply`, with names for the fresh symbols that the node may introduce, and with a lowered
/// op's payload.
Results apply_with_symbols(Graph& graph, const OpDef& op, const Operands& inputs,
                           const Attrs& attrs, std::size_t requested_outputs,
                           std::vector<std::string> symbols,
                           std::shared_ptr<const detail::Payload> payload = nullptr);

/// The spec of an op's input, which for a variadic input covers all from its position on.
const InputSpec& input_spec(const OpDef& op, std::size_t index);

/// Throws unless the variable belongs to the graph.
void require_member(const Graph& graph, Var variable);

/// Throws if the extents that are numbers already make a tensor too large to address.
void require_addressable(DType dtype, const Shape& shape);

/// Throws unless `next` can be stored in `target`.
void require_valid_update(Var target, Var next);

/// Throws: a body has no way to store anything but through its results.
[[noreturn]] void refuse_update_in_body(const std::string& state);

}  // namespace pullback
