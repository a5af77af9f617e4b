// Resolving training or inference mode.
#include "graph/format.hpp"
#include "passes/rewrite.hpp"
#include "pullback/transform.hpp"

namespace pullback {
namespace {

Graph in_mode(const Graph& graph, Mode mode) {
  const auto own_form = [mode](const Rewrite& node) {
    Results results = node.op().in_mode ? node.op().in_mode(node, mode) : Results();
    if (!results.empty() && Access::data(node).differentiated) {
      fail(
          "it changes with the mode, but its gradient has been taken already. Differentiate the "
          "result of for_training or for_inference instead.");
    }
    return results;
  };
  const auto bodies_in_mode = [mode](const Node& /*node*/, const Attr& attr) {
    const auto* body = std::get_if<Subgraph>(&attr.value());
    return body == nullptr ? attr : Attr(std::make_shared<const Graph>(in_mode(**body, mode)));
  };
  const Graph switched = rewrite(graph, {own_form}, {.share_storage = true, .attr = bodies_in_mode},
                                 graph.variables());

  // Drops the nodes that were replaced, whose results have no name of the original.
  std::vector<Var> named = switched.variables();
  std::erase_if(named, [&](Var variable) { return !graph.find(variable.name()); });
  Graph result = empty_like(graph);
  GraphCopier(switched, result, {.share_storage = true}).copy_model(named);
  return result;
}

}  // namespace

Graph for_training(const Graph& graph) { return in_mode(graph, Mode::training); }

Graph for_inference(const Graph& graph) { return in_mode(graph, Mode::inference); }

}  // namespace pullback
