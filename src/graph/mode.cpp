#include "graph/mode.hpp"

#include "graph/body.hpp"
#include "graph/format.hpp"

namespace pullback {

Results form_in_mode(const Node& node, Mode mode) {
  Results results = node.op().in_mode ? node.op().in_mode(node, mode) : Results();
  if (!results.empty() && Access::data(node).differentiated) {
    fail(
        "it changes with the mode, but its gradient has been taken already. Differentiate the "
        "result of for_training or for_inference instead.");
  }
  return results;
}

Results retrace_in_mode(const Node& op, Mode mode,
                        const std::function<Results(const BodyCall&)>& trace) {
  GraphData& graph = Access::data(op.graph());
  Transaction transaction(op.graph());
  const Override plain(graph.interceptor, nullptr);
  bool changed = false;
  const auto switch_node = [&](const Node& node) {
    Results form = form_in_mode(node, mode);
    changed = changed || !form.empty();
    return form;
  };
  Results results = trace([&](std::string_view attr, std::span<const Var> arguments) {
    const Override switching(graph.interceptor, switch_node);
    return inline_body(op.graph(), *op.subgraph(attr), arguments);
  });
  if (!changed) return {};
  transaction.commit();
  return results;
}

}  // namespace pullback
