#include "ops/control/shared/backward_loop.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"
#include "ops/kit/setting.hpp"

namespace pullback::ops {

Vars while_loop_backward(const BackwardLoop& loop) {
  Graph& graph = loop.state.front().graph();
  Transaction transaction(graph);
  Tracer tracer(graph);
  const Vars state = arguments_like(tracer, loop.state);
  const Var test = loop.condition(state);
  const ScanResult trip = loop.body(state);
  const Vars carry = arguments_like(tracer, loop.carry);
  const Vars residuals = arguments_like(tracer, trip.outputs);
  const Vars next = loop.backward(carry, residuals);
  const Closure closure = tracer.close({{state, {test}},
                                        {state, joined({trip.carry, trip.outputs})},
                                        {joined({carry, residuals}), next}});
  Vars last = graph.apply("while_loop_backward", joined({loop.state, loop.carry, closure.captures}),
                          {{"condition", closure.bodies[0]},
                           {"body", closure.bodies[1]},
                           {"backward", closure.bodies[2]},
                           {"states", loop.state.size()},
                           {"max_iterations", loop.max_iterations},
                           {"linear", loop.is_linear}});
  transaction.commit();
  return last;
}

BackwardLoopParts::BackwardLoopParts(const Node& op) : BackwardLoopParts(op, op.inputs()) {}

BackwardLoopParts::BackwardLoopParts(const Node& op, std::span<const Var> inputs) : node(op) {
  const std::size_t states = inputs_counted_by(op, "states", inputs.size());
  const std::size_t carries = op.subgraph("backward")->outputs().size();
  if (states == 0) fail("it needs a state.");
  if (carries > inputs.size() - states)
    fail("backward gives {} results, but {} inputs are left.", carries, inputs.size() - states);
  state = joined({inputs.first(states)});
  carry = joined({inputs.subspan(states, carries)});
  shared = joined({inputs.subspan(states + carries)});
}

BackwardLoop BackwardLoopParts::loop(BodyCall call) const {
  if (!call) {
    call = [op = node](std::string_view body, std::span<const Var> arguments) {
      return inline_body(op.graph(), *op.subgraph(body), arguments);
    };
  }
  const auto with_shared = [call, last = shared](std::string_view body, const Vars& first) {
    return call(body, joined({first, last}));
  };
  return {
      .state = state,
      .condition = [=](const Vars& now) { return with_shared("condition", now)[0]; },
      .body = [=](const Vars& now) { return split_results(with_shared("body", now), now.size()); },
      .carry = carry,
      .backward = [=](const Vars& now,
                      const Vars& left) { return with_shared("backward", joined({now, left})); },
      .max_iterations = max_iterations_of(node),
      .is_linear = node.flag("linear"),
  };
}

namespace while_loop_backward_op {
namespace {

Types infer(const Inference& op) {
  const BackwardLoopParts parts(op);
  const Types arguments = types_of(joined({parts.state, parts.shared}));
  fit_condition(op, arguments);
  const Types trip = fit_body(op, "body", arguments);
  require_same_state(trip, parts.state);
  Types on_way_back = types_of(joined({parts.carry, parts.shared}));
  on_way_back.insert(on_way_back.begin() + std::ssize(parts.carry),
                     trip.begin() + std::ssize(parts.state), trip.end());
  require_same_state(fit_body(op, "backward", on_way_back), parts.carry);
  return types_of(parts.carry);
}

// Counts the trips, and then scans over that many.
Results expand(const Node& op) {
  const BackwardLoop loop = BackwardLoopParts(op).loop();
  const auto state_of = [](const Vars& all) { return Vars(all.begin() + 1, all.end()); };
  const Var trips = while_loop(
      joined({Vars{from_dim(op.graph(), 0)}, loop.state}),
      [&](const Vars& now) { return loop.condition(state_of(now)); },
      [&](const Vars& now) { return joined({Vars{now[0] + 1}, loop.body(state_of(now)).carry}); },
      {loop.max_iterations})[0];
  const Dim length = as_extent(trips);
  const auto out = [&](const Vars& state, const Vars& /*slices*/) { return loop.body(state); };
  const auto back = [&](const Vars& carry, const Vars& residuals) {
    return ScanResult{loop.backward(carry, residuals)};
  };
  const Vars residuals = replaying_scan(op.graph(), loop.state, {}, out, {length}).outputs;
  return replaying_scan(op.graph(), loop.carry, residuals, back, {length, true}).carry;
}

// The result is M(0) M(1) ... M(n-1) c, with a matrix for each trip. Its product with a cotangent w
// is c . M(n-1)' ... M(0)' w. One loop finds that in the order of the trips, and is pulled back.
Gradients vjp(const Backward& op) {
  if (!op.flag("linear")) return op.differentiate_expansion();
  const Vars inputs = independent(op.inputs());
  const BackwardLoop loop = BackwardLoopParts(op, inputs).loop();
  const std::size_t states = loop.state.size();
  const auto trip = [&](const Vars& now) {
    const auto [state, w] = split_results(now, states);
    const ScanResult out = loop.body(state);
    const Vars anywhere = or_zeros(Vars(w.size()), w);
    const Vars images = loop.backward(anywhere, out.outputs);
    return joined({out.carry, or_zeros(op.differentiate(images, anywhere, w), w)});
  };
  const auto condition = [&](const Vars& now) {
    return loop.condition(split_results(now, states).carry);
  };
  const Vars first = joined({loop.state, or_zeros(cotangents_of(op), op.outputs())});
  const Vars w =
      split_results(while_loop(first, condition, trip, {loop.max_iterations}), states).outputs;

  const std::vector<std::size_t> needed = needed_inputs(op, 0, inputs.size());
  const Gradients found = op.differentiate(w, pick(inputs, needed), loop.carry);
  Gradients gradients(inputs.size());
  for (std::size_t i = 0; i < needed.size(); ++i) gradients[needed[i]] = found[i];
  std::ranges::copy(w, gradients.begin() + std::ssize(loop.state));
  return gradients;
}

Results in_mode(const Node& op, Mode mode) {
  return retrace_in_mode(op, mode, [&](const BodyCall& call) {
    return while_loop_backward(BackwardLoopParts(op).loop(call));
  });
}

Samples samples(Sampler& make) {
  const Subgraph small = sample_body({{2}, {}}, [](const Vars& x) { return Vars{sum(x[0]) < 3}; });
  const Subgraph grow =
      sample_body({{2}, {}}, [](const Vars& x) { return Vars{x[0] * x[1], sin(x[0])}; });
  const Subgraph scale =
      sample_body({{2}, {2}, {}}, [](const Vars& x) { return Vars{x[0] * x[1] * x[2]}; });
  const Subgraph squash =
      sample_body({{2}, {2}, {}}, [](const Vars& x) { return Vars{tanh(x[0] + x[1]) * x[2]}; });
  const auto growing = [&](double start, const Subgraph& backward, std::optional<Dim> bound = {}) {
    return Sample{
        {make.floats({2}, start, start + 0.05), make.floats({2}), make.floats({}, 1.5, 1.55)},
        {{"condition", small},
         {"body", grow},
         {"backward", backward},
         {"states", 1},
         {"max_iterations", bound},
         {"linear", backward == scale}}};
  };
  Sample unfit = growing(0.5, small);
  unfit.error = "it has 2 inputs, but is given 3";
  return {growing(0.5, scale), growing(0.5, scale, 2), growing(2, scale), growing(0.5, squash),
          unfit};
}

}  // namespace

OpDef define() {
  return {
      .name = "while_loop_backward",
      .summary =
          "Runs a while loop whose body gives residuals after the state, and then takes a carry "
          "back over those, from the last trip to the first. The inputs are the state, the carry "
          "and shared values. `linear` promises that `backward` is linear in the carry.",
      .inputs = {{"inputs", Role::any, Arity::variadic}},
      .attrs = {{"condition", AttrType::graph},
                {"body", AttrType::graph},
                {"backward", AttrType::graph},
                {"states", AttrType::integer},
                {"max_iterations", AttrType::dim, Attr()},
                {"linear", AttrType::flag, false}},
      .traits = {.halves = true},
      .infer = infer,
      .vjp = vjp,
      .expand = expand,
      .kernel = planned_with_bodies,
      .in_mode = in_mode,
      .samples = samples,
  };
}

}  // namespace while_loop_backward_op
}  // namespace pullback::ops
