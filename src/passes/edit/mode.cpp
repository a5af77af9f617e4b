// Resolving training or inference mode.
#include "graph/mode.hpp"

#include "core/fail.hpp"
#include "passes/rewrite.hpp"
#include "pullback/transform.hpp"

namespace pullback {
namespace {

Graph in_mode(const Graph& graph, Mode mode) try {
  const auto own_form = [mode, beside_gradient = holds_gradient(graph)](const Rewrite& node) {
    return form_in_mode(node, mode, beside_gradient);
  };
  const Graph switched = rewrite(graph, {{"switch-mode", any_op, own_form}},
                                 {.copy = {.share_storage = true}, .also = graph.variables()});

  // Drops the nodes that were replaced, whose results have no name of the original.
  std::vector<Var> named = switched.variables();
  std::erase_if(named, [&](Var variable) { return !graph.find(variable.name()).exists(); });
  Graph result = empty_like(graph);
  GraphCopier(switched, result, {.share_storage = true}).copy_model(named);
  return result;
} catch (...) {
  rethrow_to_user();
}

}  // namespace

Graph for_training(const Graph& graph) { return in_mode(graph, Mode::training); }

Graph for_inference(const Graph& graph) { return in_mode(graph, Mode::inference); }

}  // namespace pullback
