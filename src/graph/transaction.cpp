#include "graph/transaction.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/liveness.hpp"
#include "graph/size.hpp"

namespace pullback {

Transaction::Transaction(const Graph& graph)
    : graph_(Access::data(graph)),
      variables_(graph_.variables.size()),
      nodes_(graph_.nodes.size()),
      symbols_(graph_.symbols_in_order.size()),
      revision_(graph_.planning.revision),
      next_stream_(graph_.building.next_stream) {}

Transaction::~Transaction() {
  if (committed_) return;
  truncate();
  graph_.building.next_stream = next_stream_;
  // Older variables can refer to newer ones only as outputs and as updates.
  const auto is_gone = [&](Var variable) { return variable.exists() && is_new(variable); };
  std::erase_if(graph_.outputs, is_gone);
  if (graph_.planning.revision == revision_) return;
  for (std::size_t id = 0; id < variables_; ++id) {
    if (is_gone(graph_.variables[id].update)) graph_.variables[id].update = {};
  }
}

std::vector<Var> Transaction::new_variables() const {
  std::vector<Var> added;
  for (std::size_t id = variables_; id < graph_.variables.size(); ++id)
    added.push_back(Access::variable(graph_, id));
  return added;
}

void Transaction::truncate() {
  for (; graph_.variables.size() > variables_; graph_.variables.pop_back()) {
    graph_.names.erase(graph_.variables.back().name);
  }
  for (; graph_.symbols_in_order.size() > symbols_; graph_.symbols_in_order.pop_back()) {
    graph_.symbols.erase(graph_.symbols_in_order.back());
  }
  while (graph_.nodes.size() > nodes_) graph_.nodes.pop_back();
}

void Transaction::commit_only(std::span<Var> results) {
  // An interceptor, or a declared update, may hold handles that cannot be renewed from here.
  if (graph_.building.interceptor || graph_.planning.revision != revision_) return commit();
  const std::vector<bool> live =
      live_variables(graph_.self, results, [&](Var variable) { return !is_new(variable); });
  if (std::find(live.begin() + static_cast<std::ptrdiff_t>(variables_), live.end(), false) ==
      live.end())
    return commit();
  std::vector<detail::VarData> variables;
  variables.reserve(live.size() - variables_);
  for (std::size_t id = variables_; id < live.size(); ++id)
    variables.push_back(graph_.variables[id]);
  std::vector<detail::NodeData> nodes;
  nodes.reserve(graph_.nodes.size() - nodes_);
  for (std::size_t id = nodes_; id < graph_.nodes.size(); ++id)
    nodes.push_back(std::move(graph_.nodes[id]));
  const auto old_symbols = graph_.symbols_in_order.begin() + static_cast<std::ptrdiff_t>(symbols_);
  std::vector<std::string> outer_symbols(old_symbols, graph_.symbols_in_order.end());
  std::erase_if(outer_symbols, [&](auto& name) { return graph_.symbols[name] != detail::no_node; });
  truncate();
  for (const std::string& name : outer_symbols) add_symbol(graph_, name);

  std::vector<Var> moved_variables(variables.size());
  std::vector<std::uint32_t> moved_nodes(nodes.size(), detail::no_node);
  const auto renew = [&](Var& variable) {
    if (variable.exists() && is_new(variable))
      variable = moved_variables[Access::id(variable) - variables_];
  };
  const auto keep_node = [&](std::size_t index) {
    moved_nodes[index] = static_cast<std::uint32_t>(graph_.nodes.size());
    detail::NodeData& node = graph_.nodes.push_back(std::move(nodes[index]));
    std::ranges::for_each(node.inputs, renew);
    for (std::uint32_t& anchor : node.anchors) {
      if (anchor >= nodes_) anchor = moved_nodes[anchor - nodes_];
    }
    for (const std::string& name : node.symbols) add_symbol(graph_, name, moved_nodes[index]);
    node.size_so_far = checked_size(graph_, node.outputs.size());
    node.outputs = {};
  };
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!live[variables_ + i]) continue;
    detail::VarData& variable = variables[i];
    const bool is_result = variable.kind == VarKind::result;
    const bool name_is_generated = variable.name_is_generated;
    if (is_result) {
      const std::size_t index = variable.node - nodes_;
      if (moved_nodes[index] == detail::no_node) keep_node(index);
      variable.node = moved_nodes[index];
    }
    moved_variables[i] = add_variable(graph_, std::move(variable));
    graph_.variables.back().name_is_generated = name_is_generated;
    if (is_result) graph_.nodes.back().outputs.push_back(moved_variables[i]);
  }
  std::ranges::for_each(results, renew);
  commit();
}

}  // namespace pullback
