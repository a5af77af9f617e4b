#include "graph/mode.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Vars recompute(const Vars& xs, const std::function<Vars(const Vars&)>& f) {
  if (xs.empty()) fail("recompute: it needs at least one x.");
  Graph& graph = xs.front().graph();
  Transaction transaction(graph);
  Tracer tracer(graph);
  const Vars inputs = ops::arguments_like(tracer, xs);
  const std::vector<Routine> routines = {{inputs, f(inputs)}};
  const Closure closure = tracer.close(routines);
  Vars results = graph.apply("recompute", ops::joined({xs, closure.captures}),
                             {{"body", closure.bodies[0]}, {"xs", xs.size()}});
  transaction.commit();
  return results;
}

namespace ops::recompute_op {
namespace {

// The inputs are the xs, then shared values.
std::size_t x_count(const Node& op) { return inputs_counted_by(op, "xs", op.inputs().size()); }

Types infer(const Inference& op) {
  x_count(op);
  return fit_body(op, "body", types_of(op.inputs()));
}

Results expand(const Node& op) {
  return inline_body(op.graph(), *op.subgraph("body"), op.inputs());
}

// Behind barriers, the second copy of the body is not merged with the first.
Gradients vjp(const Backward& op) {
  Vars inputs = independent(op.inputs());
  for (Var& x : std::span(inputs).first(x_count(op))) x = apply_op("barrier", {x});
  const Vars results = inline_body(op.graph(), *op.subgraph("body"), inputs);
  Vars ys, cotangents;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!op.grad(i).exists()) continue;
    ys.push_back(results[i]);
    cotangents.push_back(op.grad(i));
  }
  const std::vector<std::size_t> needed = needed_inputs(op, 0, inputs.size());
  const Gradients found = op.differentiate(ys, pick(inputs, needed), cotangents);
  Gradients gradients(inputs.size());
  for (std::size_t i = 0; i < needed.size(); ++i) gradients[needed[i]] = found[i];
  return gradients;
}

Results in_mode(const Node& op, Mode mode) {
  return retrace_in_mode(op, mode, [&](const BodyCall& call) {
    return recompute(joined({op.inputs().first(x_count(op))}), [&](const Vars& xs) {
      return call("body", joined({xs, op.inputs().subspan(x_count(op))}));
    });
  });
}

Samples samples(Sampler& make) {
  const auto attrs = [](const Ints& shape, std::int64_t xs) -> Attrs {
    const auto body = [](const Vars& x) { return Vars{tanh(x[0] * x[1]), exp(x[0])}; };
    return {{"body", sample_body({shape, shape}, body)}, {"xs", xs}};
  };
  return {
      {{make.floats({3}), make.floats({3})}, attrs({3}, 1)},
      {{make.floats({}), make.floats({})}, attrs({}, 2)},
      {{make.floats({0}), make.floats({0})}, attrs({0}, 1)},
      {{make.floats({3}), make.floats({3})}, attrs({3}, 3), "xs"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "recompute",
      .summary = "The results of a body, which its gradient computes again rather than store.",
      .inputs = {{"inputs", Role::any, Arity::variadic}},
      .attrs = {{"body", AttrType::graph}, {"xs", AttrType::integer}},
      .traits = {.halves = true},
      .infer = infer,
      .vjp = vjp,
      .jvp = [](const Forward& op) { return op.differentiate_expansion(); },
      .expand = expand,
      .in_mode = in_mode,
      .samples = samples,
  };
}

}  // namespace ops::recompute_op
}  // namespace pullback
