#include "graph/expansion.hpp"

#include "graph/data.hpp"
#include "graph/format.hpp"

namespace pullback {
namespace {

thread_local const GraphData* expanding_graph = nullptr;

}  // namespace

Results expand_node(const Node& node) {
  const GraphData& graph = Access::data(node.graph());
  const std::size_t first_new = graph.variables.size();
  const Override expanding(expanding_graph, &graph);
  Results results = node.op().expand(node);
  for (std::size_t id = first_new; id < graph.variables.size(); ++id) {
    const detail::VarData& variable = graph.variables[id];
    if (variable.kind == VarKind::result || variable.kind == VarKind::constant) continue;
    fail(
        "its expansion adds the {} \"{}\", which the graph would not keep. Make it outside, and "
        "pass it to the op as an input.",
        variable.kind, variable.name);
  }
  return results;
}

bool is_expanding(const Graph& graph) { return expanding_graph == &Access::data(graph); }

}  // namespace pullback
