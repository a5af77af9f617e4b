#include "autodiff/batching/dependence.hpp"

#include <algorithm>
#include <functional>

#include "graph/data.hpp"
#include "graph/op_names.hpp"

namespace pullback::batching {
// NOLINTBEGIN(misc-no-recursion): the limit on nesting bounds it.
namespace {

Flags through_branches(const Node& node, const Flags& inputs) {
  if (inputs[0]) return Flags(node.outputs().size(), true);
  const Flags arguments(inputs.begin() + 1, inputs.end());
  Flags results = mapped_results(*node.subgraph("then_branch"), arguments);
  const Flags others = mapped_results(*node.subgraph("else_branch"), arguments);
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = results[i] || others[i];
  return results;
}

}  // namespace

Flags mapped_trip_results(const Node& node, Flags arguments, std::size_t carried) {
  Flags results;
  for (Flags before; results.empty() || before != arguments;) {
    before = arguments;
    results = mapped_results(*node.subgraph("body"), arguments);
    for (std::size_t i = 0; i < carried; ++i)
      arguments[i] = results[i] = arguments[i] || results[i];
  }
  // Examples that end at different trips end in different states.
  if (!node.is(op::scan) && mapped_results(*node.subgraph("condition"), arguments)[0])
    results.assign(results.size(), true);
  return results;
}

Flags mapped_results(const Graph& body, const Flags& arguments) {
  Flags by_id(Access::data(body).variables.size());
  const auto flags_of = [&](std::span<const Var> variables) {
    Flags flags;
    for (const Var each : variables) flags.push_back(each.exists() && by_id[Access::id(each)]);
    return flags;
  };
  const auto note = [&](std::span<const Var> variables, const Flags& flags) {
    for (std::size_t i = 0; i < variables.size(); ++i) by_id[Access::id(variables[i])] = flags[i];
  };
  note(body.inputs(), arguments);
  for (const Node& node : body.nodes())
    note(node.outputs(), mapped_results(node, flags_of(node.inputs())));
  return flags_of(body.outputs());
}

Flags mapped_results(const Node& node, const Flags& inputs) {
  const std::size_t count = node.outputs().size();
  if (std::ranges::none_of(inputs, std::identity()) || is_one_of(node, {op::shape_of, op::numel}))
    return Flags(count, false);
  if (node.is(op::cond)) return through_branches(node, inputs);
  if (node.is(op::while_loop)) return mapped_trip_results(node, inputs, count);
  if (node.is(op::scan))
    return mapped_trip_results(node, inputs, static_cast<std::size_t>(node.integer("carries")));
  return Flags(count, true);
}
// NOLINTEND(misc-no-recursion)

}  // namespace pullback::batching
