#include "sparse/isolated_op.hpp"

#include "graph/build.hpp"
#include "graph/frozen.hpp"

namespace pullback::sparse {
namespace {

Var add_input(Graph& graph, DType dtype, const Shape& shape) {
  return add_variable(Access::data(graph), {.kind = VarKind::input, .type = {dtype, shape}},
                      "input");
}

Plan plain_plan(const Graph& graph, std::vector<Var> outputs) {
  return Interpreter(graph, {.threads = 1, .optimize = false})
      .prepare({graph.inputs(), {}, std::move(outputs)});
}

}  // namespace

Plan isolated(const Node& node, std::optional<DType> floats, const Attrs& changes) {
  Graph graph;
  std::vector<Var> operands;
  for (const Var input : node.inputs()) {
    Var& operand = operands.emplace_back();
    if (!input.exists()) continue;
    const bool is_setting = input_spec(node.op(), operands.size() - 1).role == Role::setting;
    const bool is_replaced = floats && is_floating(input.dtype()) && !is_setting;
    operand = add_input(graph, is_replaced ? *floats : input.dtype(), input.shape());
    if (is_setting && is_fixed(input)) operand = graph.constant(input.value());
  }
  Attrs attrs = node.attrs();
  for (auto& [name, attr] : attrs) {
    for (const auto& [changed, value] : changes) attr = name == changed ? value : attr;
  }
  return plain_plan(
      graph, apply_with_symbols(graph, node.op(), operands, attrs, node.outputs().size(), {}));
}

Plan isolated(const std::vector<Type>& inputs,
              const std::function<Var(const std::vector<Var>&)>& build) {
  Graph graph;
  for (const Type& type : inputs) add_input(graph, type.dtype, type.shape);
  return plain_plan(graph, {build(graph.inputs())});
}

}  // namespace pullback::sparse
