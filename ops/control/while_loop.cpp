#include <limits>

#include "graph/mode.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/control/shared/loop_state.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

Vars while_loop(const Vars& state, const std::function<Var(const Vars&)>& condition,
                const std::function<Vars(const Vars&)>& body, const WhileLoopOptions& options) {
  if (state.empty()) fail("while_loop: it needs a state.");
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
  const Types tests = fit_body(op, "condition", arguments);
  if (tests.size() != 1) fail("the condition gives {} results, not one.", tests.size());
  if (tests[0].dtype != boolean || differ(element_count(tests[0].shape), 1))
    fail("the condition must give one bool, not {}.", tests[0]);
  const Types next = fit_body(op, "body", arguments);
  if (next.size() > arguments.size())
    fail("the body gives {} results for {} inputs.", next.size(), arguments.size());
  require_same_state(next, op.inputs().first(next.size()));
  if (op.has("max_iterations") && is_less(op.dim("max_iterations"), 0) == Truth::yes) {
    fail("max_iterations = {} is negative.", op.dim("max_iterations"));
  }
  arguments.resize(next.size());
  return arguments;
}

// A bounded loop is a scan whose steps do nothing once the condition has failed.
Gradients vjp(const Backward& op) {
  if (!op.has("max_iterations")) {
    fail(
        "a loop without a bound has no gradient, since its trips could not be stored. Set "
        "max_iterations.");
  }
  const Vars inputs = independent(op.inputs());
  const std::span<const Var> shared = std::span(inputs).subspan(op.outputs().size());
  const auto step = [&](const Vars& state, const Vars& /*slices*/) {
    const auto call = [&](std::string_view body) {
      return inline_body(op.graph(), *op.subgraph(body), joined({state, shared}));
    };
    return ScanResult{
        cond(call("condition")[0], [&] { return call("body"); }, [&] { return state; })};
  };
  const Vars state(inputs.begin(), inputs.begin() + std::ssize(op.outputs()));
  const Vars last = replaying_scan(op.graph(), state, {}, step, {op.dim("max_iterations")}).carry;
  return op.differentiate(last, inputs, cotangents_of(op));
}

Kernel kernel(Binding& op) {
  const std::int64_t bound = op.has("max_iterations") ? op.dim("max_iterations").value()
                                                      : std::numeric_limits<std::int64_t>::max();
  const CompiledBody condition = op.compile(*op.subgraph("condition"));
  const CompiledBody body = op.compile(*op.subgraph("body"));
  // The number of trips is not known, so one counts.
  op.count_flops(condition.flops + body.flops);
  return [bound, test = condition.kernel, step = body.kernel,
          state = LoopState(op, op.outputs().size())](const Buffers& buffers) mutable {
    bool holds = false;
    void* const verdict = &holds;
    state.start(buffers);
    for (std::int64_t trip = 0; trip < bound; ++trip, state.advance(buffers)) {
      test({state.inputs.data(), &verdict, nullptr});
      if (!holds) break;
      step(state.body());
    }
    state.finish(buffers);
  };
}

Results in_mode(const Node& op, Mode mode) {
  return retrace_in_mode(op, mode, [&](const BodyCall& call) {
    const std::span<const Var> shared = op.inputs().subspan(op.outputs().size());
    WhileLoopOptions options;
    if (op.has("max_iterations")) options.max_iterations = op.dim("max_iterations");
    return while_loop(
        joined({op.inputs().first(op.outputs().size())}),
        [&](const Vars& state) { return call("condition", joined({state, shared}))[0]; },
        [&](const Vars& state) { return call("body", joined({state, shared})); }, options);
  });
}

Samples samples(Sampler& make) {
  const Subgraph small = sample_body({{2}, {}}, [](const Vars& x) { return Vars{sum(x[0]) < 3}; });
  const Subgraph grow = sample_body({{2}, {}}, [](const Vars& x) { return Vars{x[0] * x[1]}; });
  const auto growing = [&](double start, std::int64_t bound) {
    return Sample{{make.floats({2}, start, start + 0.05), make.floats({}, 1.5, 1.55)},
                  {{"condition", small}, {"body", grow}, {"max_iterations", bound}}};
  };
  return {
      growing(0.5, 5),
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
      .kernel = kernel,
      .in_mode = in_mode,
      .samples = samples,
  };
}

}  // namespace ops::while_loop_op
}  // namespace pullback
