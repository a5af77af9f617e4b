#include "graph/mode.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/control/shared/custom_rule.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Vars custom_gradient(const Vars& xs, const std::function<Vars(const Vars&)>& forward,
                     const std::function<Vars(const Vars&, const Vars&, const Vars&)>& backward) {
  if (xs.empty()) fail("custom_gradient: it needs at least one x.");
  Graph& graph = xs.front().graph();
  Transaction transaction(graph);
  Tracer tracer(graph);
  const Vars inputs = ops::arguments_like(tracer, xs);
  const Vars ys = forward(inputs);
  const Vars outputs = ops::arguments_like(tracer, ys);
  const Vars cotangents = ops::arguments_like(tracer, ys);
  const Vars gradients = backward(inputs, outputs, cotangents);
  if (gradients.size() != xs.size())
    fail("custom_gradient: backward gives {} gradients for {} xs.", gradients.size(), xs.size());
  const std::vector<Routine> routines = {
      {inputs, ys}, {ops::joined({inputs, outputs, cotangents}), ops::or_zeros(gradients, inputs)}};
  const Closure closure = tracer.close(routines);
  Vars results = graph.apply("custom_gradient", ops::joined({xs, closure.captures}),
                             {{"forward", closure.bodies[0]}, {"backward", closure.bodies[1]}});
  transaction.commit();
  return results;
}

namespace ops::custom_gradient_op {
namespace {

// The inputs are the xs, one for each result of `backward`, then shared values. `forward` takes
// them all; `backward` takes the xs, the ys, their cotangents and the shared values.
std::size_t x_count(const Node& op) {
  const std::size_t count = op.subgraph("backward")->outputs().size();
  if (count > op.inputs().size())
    fail("backward gives {} gradients for {} inputs.", count, op.inputs().size());
  return count;
}

Types infer(const Inference& op) {
  Types arguments = types_of(op.inputs());
  Types ys = fit_body(op, "forward", arguments);
  const auto first_shared = static_cast<std::ptrdiff_t>(x_count(op));
  for (int copy = 0; copy < 2; ++copy)
    arguments.insert(arguments.begin() + first_shared, ys.begin(), ys.end());
  const Types gradients = fit_body(op, "backward", arguments);
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const Var x = op.input(i);
    if (gradients[i].dtype == x.dtype() && may_broadcast_to(x.shape(), gradients[i].shape))
      continue;
    fail("backward gives {} as the gradient of {}.", gradients[i], x);
  }
  return ys;
}

Gradients vjp(const Backward& op) {
  const std::size_t count = x_count(op);
  if (const auto shared = needed_inputs(op, count, op.inputs().size()); !shared.empty())
    refuse_derivative_by_shared(op.input(shared[0]));
  const Vars cotangents = or_zeros(cotangents_of(op), op.outputs());
  return inline_body(
      op.graph(), *op.subgraph("backward"),
      joined({op.inputs().first(count), op.outputs(), cotangents, op.inputs().subspan(count)}));
}

Results expand(const Node& op) {
  return inline_body(op.graph(), *op.subgraph("forward"), op.inputs());
}

Results in_mode(const Node& op, Mode mode) {
  return retrace_in_mode(op, mode, [&](const BodyCall& call) {
    const std::span<const Var> shared = op.inputs().subspan(x_count(op));
    return custom_gradient(
        joined({op.inputs().first(x_count(op))}),
        [&](const Vars& xs) { return call("forward", joined({xs, shared})); },
        [&](const Vars& xs, const Vars& ys, const Vars& cotangents) {
          return call("backward", joined({xs, ys, cotangents, shared}));
        });
  });
}

Samples samples(Sampler& make) {
  const auto exponential = [](const Ints& shape, Vars (*rule)(const Vars&)) -> Attrs {
    return {{"forward", sample_body({shape}, [](const Vars& x) { return Vars{exp(x[0])}; })},
            {"backward", sample_body({shape, shape, shape}, rule)}};
  };
  const auto from_result = [](const Vars& x) { return Vars{x[1] * x[2]}; };
  return {
      {{make.floats({3})}, exponential({3}, from_result)},
      {{make.floats({})}, exponential({}, from_result)},
      {{make.floats({0})}, exponential({0}, from_result)},
      {{make.floats({3})},
       exponential({3}, [](const Vars& x) { return Vars{sum(x[2])}; }),
       "as the gradient of"},
      {{make.floats({3})},
       exponential({3}, [](const Vars& x) { return x; }),
       "3 gradients for 1 inputs"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "custom_gradient",
      .summary = "The results of one body, with their gradient from another.",
      .inputs = {{"inputs", Role::any, Arity::variadic}},
      .attrs = {{"forward", AttrType::graph}, {"backward", AttrType::graph}},
      .traits = {.halves = true},
      .infer = infer,
      .vjp = vjp,
      .expand = expand,
      .in_mode = in_mode,
      .samples = samples,
  };
}

}  // namespace ops::custom_gradient_op
}  // namespace pullback
