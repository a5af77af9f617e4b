#include "passes/legalize.hpp"

#include <algorithm>

#include "graph/build.hpp"
#include "graph/expansion.hpp"
#include "graph/frozen.hpp"
#include "graph/symbols.hpp"
#include "kernels/fusion/broadcast.hpp"
#include "ops/kit/halves.hpp"
#include "ops/kit/op.hpp"

namespace pullback {
namespace {

kernels::DenseOperand dense_operand(Var variable) {
  return {to_ints(variable.shape()), size_of(variable.dtype())};
}

}  // namespace

bool is_determined(const Node& node) {
  const detail::NodeData& data = Access::data(node);
  const bool has_symbols = !Access::data(node.graph()).symbols.empty();
  for (std::size_t i = 0; i < data.inputs.size(); ++i) {
    const Var input = data.inputs[i];
    if (!input.exists()) continue;
    if (has_symbols && !is_concrete(input.shape())) return false;
    if (input_spec(*data.op, i).role == Role::setting && !is_fixed(input)) return false;
  }
  return !has_symbols ||
         std::ranges::all_of(data.attrs, [](const Attr& attr) { return symbols_of(attr).empty(); });
}

Results widen_if_half(const Node& node) {
  return ops::needs_widening(node) ? ops::widen_halves(node) : Results();
}

Results lower_for_kernel(const Node& node) {
  return node.op().lower ? node.op().lower(node) : Results();
}

Results expand_without_kernel(const Node& node) {
  const OpDef& op = node.op();
  if (op.kernel || op.loop || op.traits.view) return {};
  if (!op.expand) fail("it has no kernel, and was not lowered to ops that have.");
  return expand_node(node);
}

Results legalize(const Node& node) {
  if (!is_determined(node)) return {};
  for (const auto step : {widen_if_half, lower_for_kernel, expand_without_kernel}) {
    if (Results results = step(node); !results.empty()) return results;
  }
  return {};
}

Kernel bind_kernel(Binding& node) {
  if (node.op().kernel) return node.op().kernel(node);
  std::vector<kernels::DenseOperand> inputs;
  for (const Var input : node.inputs()) inputs.push_back(dense_operand(input));
  return kernels::broadcast_kernel(node.op().loop(node), inputs, dense_operand(node.output()));
}

}  // namespace pullback
