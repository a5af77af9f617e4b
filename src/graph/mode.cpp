#include "graph/mode.hpp"

#include <algorithm>

#include "graph/body.hpp"
#include "graph/format.hpp"
#include "graph/origin.hpp"

namespace pullback {

bool holds_gradient(const Graph& graph) {
  const auto is_body_with_gradient = [](const Attr& attr) {
    const auto* body = std::get_if<Subgraph>(&attr.value());
    return body != nullptr && holds_gradient(**body);
  };
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    return is_gradient_node(node) ||
           std::ranges::any_of(Access::data(node).attrs, is_body_with_gradient);
  });
}

Results form_in_mode(const Node& node, Mode mode, bool beside_gradient) {
  Results results = node.op().in_mode ? node.op().in_mode(node, mode) : Results();
  if (!results.empty() && beside_gradient && Access::data(node).differentiated) {
    fail(
        "it changes with the mode, but its gradient has been taken already. Differentiate the "
        "result of for_training or for_inference instead, or leave the gradient out with "
        "subgraph.");
  }
  return results;
}

Results retrace_in_mode(const Node& op, Mode mode,
                        const std::function<Results(const BodyCall&)>& trace) {
  GraphData& graph = Access::data(op.graph());
  Transaction transaction(op.graph());
  const Override plain(graph.building.interceptor, nullptr);
  bool changed = false;
  Results results = trace([&](std::string_view attr, std::span<const Var> arguments) {
    const Graph& body = *op.subgraph(attr);
    const bool beside_gradient = holds_gradient(body);
    const Override switching(graph.building.interceptor, [&](const Node& node) {
      Results form = form_in_mode(node, mode, beside_gradient);
      changed = changed || !form.empty();
      return form;
    });
    return inline_body(op.graph(), body, arguments);
  });
  if (!changed) return {};
  transaction.commit();
  return results;
}

}  // namespace pullback
