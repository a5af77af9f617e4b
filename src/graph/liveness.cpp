#include "graph/liveness.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/data.hpp"

namespace pullback {
namespace {

// Gives the update that a search follows from a variable, or none.
using UpdateOf = Var (*)(Var);

// Flags by id. `found`, if given, gets the same variables in their order.
std::vector<bool> search(const GraphData& graph, std::span<const Var> roots,
                         const std::function<bool(Var)>& is_given, UpdateOf update_of,
                         std::vector<Var>* found) {
  std::vector<bool> live(graph.variables.size()), seen_nodes(graph.nodes.size());
  std::vector<Var> pending;
  const auto reach = [&](std::span<const Var> variables) {
    for (const Var each : variables) {
      if (!each.exists() || live[Access::id(each)]) continue;
      live[Access::id(each)] = true;
      pending.push_back(each);
    }
  };
  for (reach(roots); !pending.empty();) {
    const Var variable = pending.back();
    pending.pop_back();
    if (found != nullptr) found->push_back(variable);
    if (is_given && is_given(variable)) continue;
    if (const Var next = update_of != nullptr ? update_of(variable) : Var(); next.exists())
      reach({&next, 1});
    const std::uint32_t id = graph.variables[Access::id(variable)].node;
    if (id == detail::no_node || seen_nodes[id]) continue;
    seen_nodes[id] = true;
    const detail::NodeData& node = graph.nodes[id];
    reach(node.inputs);
    reach(node.outputs);
    for (const std::uint32_t anchor : node.anchors) reach(graph.nodes[anchor].outputs);
  }
  if (found != nullptr) std::ranges::sort(*found, {}, [](Var each) { return Access::id(each); });
  return live;
}

std::vector<Var> reached_state(const Graph& graph, std::span<const Var> roots,
                               const std::function<bool(Var)>& is_given, UpdateOf update_of) {
  const auto& variables = Access::data(graph).variables;
  std::size_t first = 0;
  while (first < variables.size() && !variables[first].update.exists()) ++first;
  if (first == variables.size()) return {};
  std::vector<Var> state;
  search(Access::data(graph), roots, is_given, update_of, &state);
  std::erase_if(
      state, [&](Var each) { return !update_of(each).exists() || (is_given && is_given(each)); });
  return state;
}

}  // namespace

std::vector<Var> needed_variables(const Graph& graph, std::span<const Var> roots,
                                  const std::function<bool(Var)>& is_given) {
  std::vector<Var> needed;
  search(Access::data(graph), roots, is_given, nullptr, &needed);
  return needed;
}

std::vector<bool> live_variables(const Graph& graph, std::span<const Var> roots,
                                 const std::function<bool(Var)>& is_given) {
  return search(Access::data(graph), roots, is_given, nullptr, nullptr);
}

std::vector<Var> updated_state(const Graph& graph, std::span<const Var> roots,
                               const std::function<bool(Var)>& is_given) {
  return reached_state(graph, roots, is_given, [](Var each) { return each.graph().update(each); });
}

std::vector<Var> kept_updates(const Graph& graph, std::span<const Var> roots,
                              const std::function<bool(Var)>& is_given) {
  const UpdateOf update_of = [](Var each) { return Access::data(each).update; };
  std::vector<Var> updates = reached_state(graph, roots, is_given, update_of);
  std::ranges::transform(updates, updates.begin(), update_of);
  return updates;
}

std::vector<Node> ancestors(std::span<const Var> roots, std::uint32_t floor, bool (*follows)(Var)) {
  std::vector<Node> nodes;
  std::unordered_set<std::uint32_t> seen;
  for (std::vector<Var> pending(roots.begin(), roots.end()); !pending.empty();) {
    const Var variable = pending.back();
    pending.pop_back();
    if (!variable.exists() || Access::id(variable) < floor) continue;
    const Node node = variable.producer();
    if (!node || (follows != nullptr && !follows(variable))) continue;
    if (!seen.insert(Access::id(node)).second) continue;
    nodes.push_back(node);
    pending.insert(pending.end(), node.inputs().begin(), node.inputs().end());
  }
  std::ranges::sort(nodes, {}, [](const Node& node) { return Access::id(node); });
  return nodes;
}

std::vector<int> count_uses(const Graph& graph, std::span<const Var> roots) {
  const GraphData& data = Access::data(graph);
  std::vector<int> uses(data.variables.size());
  std::vector<bool> is_anchor(data.nodes.size());
  for (const Var root : roots) ++uses[Access::id(root)];
  const auto is_used = [&](Var each) { return uses[Access::id(each)] > 0; };
  for (std::size_t id = data.nodes.size(); id-- > 0;) {
    const detail::NodeData& node = data.nodes[id];
    if (!is_anchor[id] && std::ranges::none_of(node.outputs, is_used)) continue;
    for (const std::uint32_t anchor : node.anchors) is_anchor[anchor] = true;
    for (const Var input : node.inputs) {
      if (input.exists()) ++uses[Access::id(input)];
    }
  }
  return uses;
}

}  // namespace pullback
