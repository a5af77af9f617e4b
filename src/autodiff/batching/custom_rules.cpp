// Ops that carry their derivatives as bodies keep them: the rule is mapped with the function.
#include "autodiff/batching/batcher.hpp"
#include "autodiff/batching/bodies.hpp"
#include "autodiff/differentiable.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"
#include "pullback/autodiff.hpp"

namespace pullback::batching {
namespace {

Vars first_variables(const Values& values, std::size_t count) {
  Vars variables;
  for (const Mapped& each : std::span(values).first(count)) variables.push_back(each.value);
  return variables;
}

// A body of the node, as a function of its first inputs that gives stacks.
Function mapped_body(const Node& node, std::string_view name, const Values& inputs,
                     const Dim& count) {
  return [&, name](const Vars& xs) {
    return stacked(map_body(node.graph(), *node.subgraph(name), with_first(inputs, xs), count),
                   count);
  };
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
  return from_stacks(custom_gradient(first_variables(inputs, rule.outputs().size()),
                                     mapped_body(node, "forward", inputs, count), backward));
}

Values map_custom_jvp(const Node& node, const Values& inputs, const Dim& count) {
  const Graph& body = *node.subgraph("rule");
  const auto rule = [&](const Vars& xs, const Vars& ys, const Vars& tangents) {
    Values arguments = with_first(inputs, xs);
    Values between = from_stacks(ys);
    for (std::size_t i = 0; i < xs.size(); ++i) between.push_back({tangents[i], inputs[i].place});
    arguments.insert(arguments.begin() + std::ssize(xs), between.begin(), between.end());
    Vars found = stacked(map_body(node.graph(), body, arguments, count), count);
    // A tangent may have fewer axes than its y, and broadcast to it.
    for (std::size_t i = 0; i < found.size(); ++i) {
      Shape shape = found[i].shape();
      shape.insert(shape.begin() + 1, ys[i].rank() - found[i].rank(), 1);
      found[i] = reshape(found[i], shape);
    }
    return found;
  };
  const std::size_t xs = body.inputs().size() - inputs.size() - node.outputs().size();
  return from_stacks(
      custom_jvp(first_variables(inputs, xs), mapped_body(node, "forward", inputs, count), rule));
}

Values map_linear_map(const Node& node, const Values& inputs, const Dim& count) {
  const Function call = mapped_body(node, "body", inputs, count);
  const Vars xs = first_variables(inputs, node.integer("arguments"));
  return from_stacks(xs.empty() ? call(xs) : ops::linear_map(xs, call));
}

Values map_recompute(const Node& node, const Values& inputs, const Dim& count) {
  const Function call = mapped_body(node, "body", inputs, count);
  const Vars xs = first_variables(inputs, node.integer("xs"));
  return from_stacks(xs.empty() ? call(xs) : recompute(xs, call));
}

}  // namespace pullback::batching
