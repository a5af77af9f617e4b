#include <limits>

#include "graph/mode.hpp"
#include "graph/op_names.hpp"
#include "graph/registry.hpp"
#include "ops/control/shared/backward_loop.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/control/shared/trip_pullback.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback {
namespace {

// The loop with a count of its trips, which its condition checks.
Vars guarded_loop(const Vars& state, const std::function<Var(const Vars&)>& condition,
                  const std::function<Vars(const Vars&)>& body, const WhileLoopOptions& options) {
  const Dim& limit = *options.fail_after;
  if (is_less(limit, 0) == Truth::yes) fail("while_loop: fail_after = {} is negative.", limit);
  Graph& graph = state.front().graph();
  const auto own = [](const Vars& all) { return Vars(all.begin(), all.end() - 1); };
  const auto checked = [&](const Vars& all) {
    const Var holds = condition(own(all));
    if (holds.dtype() != boolean) return holds;
    const Var is_late = holds & (all.back() >= from_dim(graph, limit));
    const Var verdict =
        where(is_late, std::numeric_limits<float>::quiet_NaN(), cast(holds, float32));
    const std::string reason = fmt::format(
        "the loop's condition still holds after fail_after = {} trips. Raise that, or find out why "
        "it does not converge.",
        limit);
    return apply_op("check_finite", {verdict}, {{"reason", reason}}) > 0;
  };
  const auto counted = [&](const Vars& all) {
    Vars next = body(own(all));
    if (next.size() != state.size())
      fail("while_loop: the body gives {} results for a state of {}.", next.size(), state.size());
    next.push_back(all.back() + 1);
    return next;
  };
  Transaction transaction(graph);
  const Vars last = while_loop(ops::joined({state, Vars{from_dim(graph, 0)}}), checked, counted,
                               {options.max_iterations});
  transaction.commit();
  return own(last);
}

}  // namespace

Vars while_loop(const Vars& state, const std::function<Var(const Vars&)>& condition,
                const std::function<Vars(const Vars&)>& body, const WhileLoopOptions& options) {
  if (state.empty()) fail("while_loop: it needs a state.");
  if (options.fail_after) return guarded_loop(state, condition, body, options);
  Graph& graph = state.front().graph();
  Transaction transaction(graph);
  Tracer tracer(graph);
  Vars arguments = ops::arguments_like(tracer, state);
  ops::TripKeys keys(graph);
  const Vars test = {condition(arguments)};
  Vars next = body(arguments);
  if (next.size() != state.size())
    fail("while_loop: the body gives {} results for a state of {}.", next.size(), state.size());
  keys.carry(tracer, ops::joined({test, next}), arguments, next);
  const Closure closure = tracer.close({{arguments, test}, {arguments, next}});

  Vars last = graph.apply("while_loop", ops::joined({state, keys.first(), closure.captures}),
                          {{"condition", closure.bodies[0]},
                           {"body", closure.bodies[1]},
                           {"max_iterations", options.max_iterations}});
  transaction.commit();
  last.resize(state.size());
  return last;
}

namespace ops::while_loop_op {
namespace {

// The inputs are the state, with one variable for each result of the body, then shared values.
Types infer(const Inference& op) {
  Types arguments = types_of(op.inputs());
  fit_condition(op, arguments);
  const Types next = fit_body(op, "body", arguments);
  if (next.size() > arguments.size())
    fail("the body gives {} results for {} inputs.", next.size(), arguments.size());
  require_same_state(next, op.inputs().first(next.size()));
  arguments.resize(next.size());
  return arguments;
}

// A user's rule need not be linear in its cotangent.
bool has_users_rule(const Graph& body) {  // NOLINT(misc-no-recursion): nesting is limited.
  for (const Node& node : body.nodes()) {
    if (node.is(op::custom_gradient) || is_users(node.op())) return true;
    for (const Attr& attr : Access::data(node).attrs) {
      const auto* inner = std::get_if<Subgraph>(&attr.value());
      if (inner != nullptr && has_users_rule(**inner)) return true;
    }
  }
  return false;
}

Gradients vjp(const Backward& op) {
  const std::size_t states = op.outputs().size();
  const TripPullback trip(op, states, 0);
  if (trip.is_zero()) return {};
  const auto condition = [&](const Vars& state) {
    return inline_body(op.graph(), *op.subgraph("condition"),
                       joined({state, op.inputs().subspan(states)}))[0];
  };
  return trip.gradients(while_loop_backward({
      .state = joined({op.inputs().first(states)}),
      .condition = condition,
      .body = [&](const Vars& state) { return trip.out(state, {}); },
      .carry = trip.first_carry(),
      .backward = [&](const Vars& carry, const Vars& left) { return trip.back(carry, left).carry; },
      .max_iterations = max_iterations_of(op),
      .is_linear = !has_users_rule(*op.subgraph("body")),
  }));
}

Results in_mode(const Node& op, Mode mode) {
  return retrace_in_mode(op, mode, [&](const BodyCall& call) {
    const std::span<const Var> shared = op.inputs().subspan(op.outputs().size());
    return while_loop(
        joined({op.inputs().first(op.outputs().size())}),
        [&](const Vars& state) { return call("condition", joined({state, shared}))[0]; },
        [&](const Vars& state) { return call("body", joined({state, shared})); },
        {max_iterations_of(op)});
  });
}

Samples samples(Sampler& make) {
  const Subgraph small = sample_body({{2}, {}}, [](const Vars& x) { return Vars{sum(x[0]) < 3}; });
  const Subgraph grow = sample_body({{2}, {}}, [](const Vars& x) { return Vars{x[0] * x[1]}; });
  const auto growing = [&](double start, std::optional<Dim> bound) {
    return Sample{{make.floats({2}, start, start + 0.05), make.floats({}, 1.5, 1.55)},
                  {{"condition", small}, {"body", grow}, {"max_iterations", bound}}};
  };
  return {
      growing(0.5, 5),
      growing(0.5, std::nullopt),
      growing(0.5, 2),
      growing(2, 3),
      growing(0.5, 0),
      {{make.floats({2}), make.floats({})},
       {{"condition", grow}, {"body", grow}},
       "must give one bool"},
      {{make.floats({2}), make.floats({})},
       {{"condition", small}, {"body", small}},
       "It must keep its type"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "while_loop",
      .summary =
          "Runs a body on a state while a condition holds. The inputs are the state and shared "
          "values.",
      .inputs = {{"inputs", Role::any, Arity::variadic}},
      .attrs = {{"condition", AttrType::graph},
                {"body", AttrType::graph},
                {"max_iterations", AttrType::dim, Attr()}},
      .traits = {.halves = true},
      .infer = infer,
      .vjp = vjp,
      .kernel = planned_with_bodies,
      .in_mode = in_mode,
      .samples = samples,
  };
}

}  // namespace ops::while_loop_op
}  // namespace pullback
