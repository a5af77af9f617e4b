#include "graph/frozen.hpp"
#include "graph/mode.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Vars cond(Var predicate, const std::function<Vars()>& then_branch,
          const std::function<Vars()>& else_branch) {
  Graph& graph = predicate.graph();
  Transaction transaction(graph);
  Tracer tracer(graph);
  const Closure closure = tracer.close({{{}, then_branch()}, {{}, else_branch()}});
  Vars results =
      graph.apply("cond", ops::joined({{&predicate, 1}, closure.captures}),
                  {{"then_branch", closure.bodies[0]}, {"else_branch", closure.bodies[1]}});
  transaction.commit();
  return results;
}

namespace ops::cond_op {
namespace {

Types infer(const Inference& op) {
  if (differ(element_count(op.input().shape()), 1))
    fail("the predicate must have one element, but is {}.", op.input());
  const Types arguments = types_of(op.inputs().subspan(1));
  Types first = fit_body(op, "then_branch", arguments);
  const Types second = fit_body(op, "else_branch", arguments);
  if (first.size() != second.size())
    fail("the branches give {} and {} results.", first.size(), second.size());
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i].dtype == second[i].dtype && !differ(first[i].shape, second[i].shape)) continue;
    fail("result {} is {} in then_branch but {} in else_branch. They must agree.", i, first[i],
         second[i]);
  }
  return first;
}

// The gradient takes the same branch, computes it again and pulls back through it.
Gradients vjp(const Backward& op) {
  const std::vector<std::size_t> needed = needed_inputs(op, 1, op.inputs().size());
  const auto through = [&](std::string_view branch) {
    const Vars inputs = independent(op.inputs());
    const Vars ys = inline_body(op.graph(), *op.subgraph(branch), std::span(inputs).subspan(1));
    return op.differentiate(ys, pick(inputs, needed), cotangents_of(op));
  };
  Tracer tracer(op.graph());
  const Gradients first = through("then_branch");
  const Gradients second = through("else_branch");
  std::vector<std::size_t> reached;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    if (first[i].exists() || second[i].exists()) reached.push_back(i);
  }
  if (reached.empty()) return {};
  const Vars xs = pick(pick(op.inputs(), needed), reached);
  const Closure closure = tracer.close(
      {{{}, or_zeros(pick(first, reached), xs)}, {{}, or_zeros(pick(second, reached), xs)}});
  const Vars found =
      op.graph().apply("cond", joined({op.inputs().first(1), closure.captures}),
                       {{"then_branch", closure.bodies[0]}, {"else_branch", closure.bodies[1]}});
  Gradients gradients(op.inputs().size());
  for (std::size_t i = 0; i < reached.size(); ++i) gradients[needed[reached[i]]] = found[i];
  return gradients;
}

Results simplify(const Rewrite& op) {
  if (!is_fixed(op.input())) return {};
  const char* branch = op.input().value().item<bool>() ? "then_branch" : "else_branch";
  return inline_body(op.graph(), *op.subgraph(branch), op.inputs().subspan(1));
}

Results in_mode(const Node& op, Mode mode) {
  return retrace_in_mode(op, mode, [&](const BodyCall& call) {
    const std::span<const Var> arguments = op.inputs().subspan(1);
    return cond(
        op.input(), [&] { return call("then_branch", arguments); },
        [&] { return call("else_branch", arguments); });
  });
}

Samples samples(Sampler& make) {
  const auto branches = [](const Ints& shape) -> Attrs {
    return {{"then_branch",
             sample_body({shape, {}}, [](const Vars& x) { return Vars{tanh(x[0]) * x[1], x[1]}; })},
            {"else_branch", sample_body({shape, {}}, [](const Vars& x) {
               return Vars{square(x[0]), sum(x[0])};
             })}};
  };
  const Attrs unequal = {
      branches({3})[0],
      {"else_branch", sample_body({{3}, {}}, [](const Vars& x) { return Vars{x[1], x[1]}; })}};
  return {
      {{Tensor::scalar(true), make.floats({3}), make.floats({})}, branches({3})},
      {{Tensor::from<bool>({1}, {false}), make.floats({3}), make.floats({})}, branches({3})},
      {{Tensor::scalar(false), make.floats({0}), make.floats({})}, branches({0})},
      {{Tensor::scalar(true), make.floats({3}), make.floats({})}, unequal, "They must agree"},
      {{make.bools({2}), make.floats({3}), make.floats({})}, branches({3}), "one element"},
      {{Tensor::scalar(true), make.floats({3})}, branches({3}), "it has 2 inputs, but is given 1"},
      {{Tensor::scalar(true), make.floats({4}), make.floats({})},
       branches({3}),
       "is given shape [4]"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "cond",
      .summary = "The results of one of two branches, which both take the arguments.",
      .inputs = {{"predicate", Role::condition}, {"arguments", Role::any, Arity::variadic}},
      .attrs = {{"then_branch", AttrType::graph}, {"else_branch", AttrType::graph}},
      .traits = {.halves = true},
      .infer = infer,
      .vjp = vjp,
      .kernel = planned_with_bodies,
      .simplify = simplify,
      .in_mode = in_mode,
      .samples = samples,
  };
}

}  // namespace ops::cond_op
}  // namespace pullback
