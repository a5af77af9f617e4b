#include "graph/liveness.hpp"

#include "graph/data.hpp"

namespace pullback {
namespace {

template <bool FollowUpdates>
std::vector<bool> search_live(const Graph& graph, std::span<const Var> roots,
                              const std::function<bool(Var)>& is_given) {
  const GraphData& data = Access::data(graph);
  std::vector<bool> live(data.variables.size());
  std::vector<bool> visited_nodes(data.nodes.size());
  std::vector<Var> pending(roots.begin(), roots.end());
  while (!pending.empty()) {
    const Var variable = pending.back();
    pending.pop_back();
    if (!variable.exists() || live[Access::id(variable)]) continue;
    live[Access::id(variable)] = true;
    if (is_given && is_given(variable)) continue;
    if (FollowUpdates) pending.push_back(graph.update(variable));
    const std::uint32_t id = Access::data(variable).node;
    if (id == detail::no_node || visited_nodes[id]) continue;
    visited_nodes[id] = true;
    const detail::NodeData& node = data.nodes[id];
    pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
    pending.insert(pending.end(), node.outputs.begin(), node.outputs.end());
    for (const std::uint32_t anchor : node.anchors)
      pending.push_back(data.nodes[anchor].outputs[0]);
  }
  return live;
}

}  // namespace

std::vector<bool> live_variables(const Graph& graph, std::span<const Var> roots,
                                 const std::function<bool(Var)>& is_given) {
  return search_live<false>(graph, roots, is_given);
}

std::vector<Var> updated_state(const Graph& graph, std::span<const Var> roots,
                               const std::function<bool(Var)>& is_given) {
  std::vector<Var> state = graph.variables(VarKind::state);
  if (state.empty()) return state;
  const std::vector<bool> live = search_live<true>(graph, roots, is_given);
  std::erase_if(state, [&](Var each) {
    return !live[Access::id(each)] || !graph.update(each).exists() || (is_given && is_given(each));
  });
  return state;
}

std::vector<int> count_uses(const Graph& graph, std::span<const Var> roots) {
  const std::vector<bool> live = live_variables(graph, roots);
  std::vector<int> uses(live.size());
  for (const Var root : roots) ++uses[Access::id(root)];
  for (const detail::NodeData& node : Access::data(graph).nodes) {
    if (node.outputs.empty() || !live[Access::id(node.outputs[0])]) continue;
    for (const Var input : node.inputs) {
      if (input.exists()) ++uses[Access::id(input)];
    }
  }
  return uses;
}

}  // namespace pullback
