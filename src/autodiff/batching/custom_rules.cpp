// Ops that carry their derivatives as bodies keep them: the rule is mapped with the function.
#include "autodiff/batching/batcher.hpp"
#include "autodiff/batching/bodies.hpp"
#include "autodiff/differentiable.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"

namespace pullback::batching {
namespace {

Vars first_variables(const Values& values, std::size_t count) {
  Vars variables;
  for (const Mapped& each : std::span(values).first(count)) variables.push_back(each.value);
  return variables;
}

// A gradient may keep the shape to which x was broadcast. A shared x gets that of all examples.
Var gradient_for(const Mapped& x, const Mapped& gradient, const Dim& count) {
  if (!carries_gradient(x.value)) return {};
  const Var all = placed(gradient, Place::first, count);
  Shape shape = x.example_shape();
  if (!x.is_mapped()) return sum_to(all, shape);
  shape.insert(shape.begin(), all.rank() - x.value.rank(), 1);
  const Var each = reshape(sum_to(all, with_examples(shape, Place::first, count)),
                           with_examples(x.example_shape(), Place::first, count));
  return placed({each, Place::first}, x.place, count);
}

}  // namespace

Values map_custom_gradient(const Node& node, const Values& inputs, const Dim& count) {
  Graph& graph = node.graph();
  const Graph& rule = *node.subgraph("backward");
  const auto forward = [&](const Vars& xs) {
    return stacked(map_body(graph, *node.subgraph("forward"), with_first(inputs, xs), count),
                   count);
  };
  const auto backward = [&](const Vars& xs, const Vars& ys, const Vars& cotangents) {
    Values arguments = with_first(inputs, xs);
    const Values results = from_stacks(ops::joined({ys, cotangents}));
    arguments.insert(arguments.begin() + std::ssize(xs), results.begin(), results.end());
    const Values found = map_body(graph, rule, arguments, count);
    Vars gradients;
    for (std::size_t i = 0; i < xs.size(); ++i)
      gradients.push_back(gradient_for(arguments[i], found[i], count));
    return gradients;
  };
  return from_stacks(
      custom_gradient(first_variables(inputs, rule.outputs().size()), forward, backward));
}

Values map_linear_map(const Node& node, const Values& inputs, const Dim& count) {
  const auto call = [&](const Vars& xs) {
    return stacked(map_body(node.graph(), *node.subgraph("body"), with_first(inputs, xs), count),
                   count);
  };
  const Vars xs = first_variables(inputs, node.integer("arguments"));
  return from_stacks(xs.empty() ? call(xs) : ops::linear_map(xs, call));
}

}  // namespace pullback::batching
