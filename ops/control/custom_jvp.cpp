#include "graph/mode.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/control/shared/custom_rule.hpp"
#include "ops/control/shared/tangents.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Vars custom_jvp(const Vars& xs, const std::function<Vars(const Vars&)>& forward,
                const std::function<Vars(const Vars&, const Vars&, const Vars&)>& rule) {
  if (xs.empty()) fail("custom_jvp: it needs at least one x.");
  Graph& graph = xs.front().graph();
  Transaction transaction(graph);
  Tracer tracer(graph);
  const Vars inputs = ops::arguments_like(tracer, xs);
  const Vars ys = forward(inputs);
  const Vars outputs = ops::arguments_like(tracer, ys);
  const Vars directions = ops::arguments_like(tracer, xs);
  const Vars tangents = rule(inputs, outputs, directions);
  if (tangents.size() != ys.size())
    fail("custom_jvp: the rule gives {} tangents for {} ys.", tangents.size(), ys.size());
  const Closure closure = tracer.close(
      {{inputs, ys},
       {ops::joined({inputs, outputs, directions}), ops::or_zeros(tangents, outputs)}});
  Vars results = graph.apply("custom_jvp", ops::joined({xs, closure.captures}),
                             {{"forward", closure.bodies[0]}, {"rule", closure.bodies[1]}});
  transaction.commit();
  return results;
}

namespace ops::custom_jvp_op {
namespace {

// The inputs are the xs, then shared values. `forward` takes them all; `rule` takes the xs, the ys,
// the tangents of the xs and the shared values.
std::size_t x_count(const Node& op) {
  const std::size_t least = op.inputs().size() + op.subgraph("forward")->outputs().size();
  const std::size_t taken = op.subgraph("rule")->inputs().size();
  if (taken < least || taken > least + op.inputs().size()) {
    fail("the rule has {} inputs, but must take the xs, the ys, the tangents and shared values.",
         taken);
  }
  return taken - least;
}

Vars rule_arguments(const Node& op, std::span<const Var> tangents) {
  const std::size_t count = tangents.size();
  return joined({op.inputs().first(count), op.outputs(), tangents, op.inputs().subspan(count)});
}

Types infer(const Inference& op) {
  Types arguments = types_of(op.inputs());
  Types ys = fit_body(op, "forward", arguments);
  const Types xs = types_of(op.inputs().first(x_count(op)));
  arguments.insert(arguments.begin() + std::ssize(xs), xs.begin(), xs.end());
  arguments.insert(arguments.begin() + std::ssize(xs), ys.begin(), ys.end());
  const Types tangents = fit_body(op, "rule", arguments);
  if (tangents.size() != ys.size())
    fail("the rule gives {} tangents for {} ys.", tangents.size(), ys.size());
  for (std::size_t i = 0; i < ys.size(); ++i) {
    if (tangents[i].dtype == ys[i].dtype && may_broadcast_to(tangents[i].shape, ys[i].shape))
      continue;
    fail("the rule gives {} as the tangent of {}.", tangents[i], ys[i]);
  }
  return ys;
}

Tangents jvp(const Forward& op) {
  const std::size_t count = x_count(op);
  Vars tangents = tangents_of(op);
  for (std::size_t i = count; i < tangents.size(); ++i) {
    if (tangents[i].exists()) refuse_derivative_by_shared(op.input(i));
  }
  tangents.resize(count);
  return inline_body(op.graph(), *op.subgraph("rule"),
                     rule_arguments(op, or_zeros(tangents, op.inputs())));
}

Results expand(const Node& op) {
  return inline_body(op.graph(), *op.subgraph("forward"), op.inputs());
}

Results in_mode(const Node& op, Mode mode) {
  return retrace_in_mode(op, mode, [&](const BodyCall& call) {
    const std::span<const Var> shared = op.inputs().subspan(x_count(op));
    return custom_jvp(
        joined({op.inputs().first(x_count(op))}),
        [&](const Vars& xs) { return call("forward", joined({xs, shared})); },
        [&](const Vars& xs, const Vars& ys, const Vars& tangents) {
          return call("rule", joined({xs, ys, tangents, shared}));
        });
  });
}

Samples samples(Sampler& make) {
  const auto exponential = [](const Ints& shape, Vars (*rule)(const Vars&)) -> Attrs {
    return {{"forward", sample_body({shape}, [](const Vars& x) { return Vars{exp(x[0])}; })},
            {"rule", sample_body({shape, shape, shape}, rule)}};
  };
  const auto from_result = [](const Vars& x) { return Vars{x[1] * x[2]}; };
  const Attrs squared = {
      {"forward",
       sample_body({{2}, {}}, [](const Vars& x) { return Vars{x[0] * x[1], sum(x[0])}; })},
      {"rule", sample_body({{2}, {}, {2}, {}, {2}, {}}, [](const Vars& x) {
         return Vars{x[4] * x[1] + x[0] * x[5], sum(x[4])};
       })}};
  return {
      {{make.floats({3})}, exponential({3}, from_result)},
      {{make.floats({})}, exponential({}, from_result)},
      {{make.floats({0})}, exponential({0}, from_result)},
      {{make.floats({2}), make.floats({})}, squared},
      {{make.floats({3})},
       exponential({3}, [](const Vars& x) { return Vars{concat({x[2], x[2]})}; }),
       "as the tangent of"},
      {{make.floats({3})},
       exponential({3}, [](const Vars& x) { return x; }),
       "3 tangents for 1 ys"},
      {{make.floats({3})},
       {exponential({3}, from_result)[0], {"rule", exponential({3}, from_result)[0].second}},
       "the rule has 1 inputs"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "custom_jvp",
      .summary = "The results of one body, with their tangents from another.",
      .inputs = {{"inputs", Role::any, Arity::variadic}},
      .attrs = {{"forward", AttrType::graph}, {"rule", AttrType::graph}},
      .traits = {.halves = true},
      .infer = infer,
      .jvp = jvp,
      .expand = expand,
      .in_mode = in_mode,
      .samples = samples,
  };
}

}  // namespace ops::custom_jvp_op
}  // namespace pullback
