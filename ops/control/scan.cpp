#include <functional>

#include "graph/mode.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/control/shared/trip_pullback.hpp"
#include "ops/kit/op.hpp"

namespace pullback {

namespace {

ScanResult trace_scan(Graph& graph, const Vars& carry, const Vars& sequences,
                      const ops::ScanStep& step, const ScanOptions& options, bool draws_anew) {
  Transaction transaction(graph);
  Tracer tracer(graph);
  Vars state = ops::arguments_like(tracer, carry);
  Vars slices;
  for (const Var sequence : sequences) {
    ops::require_min_rank(sequence, "scan: a sequence", 1);
    slices.push_back(
        tracer.argument(sequence.dtype(), ops::subshape(sequence.shape(), 1, sequence.rank())));
  }
  std::optional<ops::TripKeys> keys;
  if (draws_anew) keys.emplace(graph);
  ScanResult body = step(state, slices);
  if (body.carry.size() != carry.size())
    fail("scan: the step gives a carry of {} variables for one of {}.", body.carry.size(),
         carry.size());
  if (keys) keys->carry(tracer, ops::joined({body.carry, body.outputs}), state, body.carry);
  const Closure closure =
      tracer.close({{ops::joined({state, slices}), ops::joined({body.carry, body.outputs})}});

  const Vars key = keys ? keys->first() : Vars();
  const Vars all = graph.apply("scan", ops::joined({carry, key, sequences, closure.captures}),
                               {{"body", closure.bodies[0]},
                                {"carries", state.size()},
                                {"sequences", sequences.size()},
                                {"length", options.length},
                                {"reverse", options.reverse}});
  transaction.commit();
  return {{all.begin(), all.begin() + std::ssize(carry)},
          {all.begin() + std::ssize(state), all.end()}};
}

}  // namespace

ScanResult scan(const Vars& carry, const Vars& sequences, const ops::ScanStep& step,
                const ScanOptions& options) {
  if (carry.empty() && sequences.empty()) fail("scan: it needs a carry or a sequence.");
  return trace_scan((carry.empty() ? sequences : carry).front().graph(), carry, sequences, step,
                    options, true);
}

ScanResult ops::replaying_scan(Graph& graph, const Vars& carry, const Vars& sequences,
                               const ScanStep& step, const ScanOptions& options) {
  return trace_scan(graph, carry, sequences, step, options, false);
}

namespace ops::scan_op {
namespace {

// The inputs are the carry, the sequences, and values that every step gets whole.
struct Parts {
  explicit Parts(const Node& op) {
    const std::span<const Var> inputs = op.inputs();
    carry = inputs.first(inputs_counted_by(op, "carries", inputs.size()));
    sequences = inputs.subspan(carry.size(),
                               inputs_counted_by(op, "sequences", inputs.size() - carry.size()));
    shared = inputs.subspan(carry.size() + sequences.size());
    if (!op.has("length") && sequences.empty())
      fail("give a length, or a sequence to take it from.");
    for (const Var sequence : sequences) require_min_rank(sequence, "a sequence", 1);
    length = op.has("length") ? op.dim("length") : sequences.front().dim(0);
    if (is_less(length, 0) == Truth::yes) fail("the length {} is negative.", length);
  }

  std::span<const Var> carry, sequences, shared;
  Dim length;
};

Types infer(const Inference& op) {
  const Parts parts(op);
  Types arguments = types_of(op.inputs());
  for (std::size_t i = 0; i < parts.sequences.size(); ++i) {
    if (differ(parts.sequences[i].dim(0), parts.length)) {
      fail("sequence {} is {}, but the scan has {} steps.", i, parts.sequences[i], parts.length);
    }
    Shape& shape = arguments[parts.carry.size() + i].shape;
    shape.erase(shape.begin());
  }
  Types results = fit_body(op, "body", arguments);
  require_same_state(results, parts.carry);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (i < parts.carry.size()) {
      results[i] = arguments[i];
    } else {
      results[i].shape.insert(results[i].shape.begin(), parts.length);
    }
  }
  return results;
}

// One scan leaves the residuals, and another takes the cotangents back over them. A plan joins the
// first with the op itself, and keeps the residuals on a tape.
Gradients vjp(const Backward& op) {
  const Parts parts(op);
  const TripPullback trip(op, parts.carry.size(), parts.sequences.size());
  if (trip.is_zero()) return {};
  Vars residuals;
  if (trip.has_residuals()) {
    residuals = replaying_scan(op.graph(), joined({parts.carry}), joined({parts.sequences}),
                               std::bind_front(&TripPullback::out, &trip),
                               {parts.length, op.flag("reverse")})
                    .outputs;
  }
  const ScanResult back = replaying_scan(
      op.graph(), trip.first_carry(), joined({residuals, trip.sequences()}),
      std::bind_front(&TripPullback::back, &trip), {parts.length, !op.flag("reverse")});
  return trip.gradients(joined({back.carry, back.outputs}));
}

Results in_mode(const Node& op, Mode mode) {
  return retrace_in_mode(op, mode, [&](const BodyCall& call) {
    const Parts parts(op);
    const auto step = [&](const Vars& carry, const Vars& slices) {
      return split_results(call("body", joined({carry, slices, parts.shared})), carry.size());
    };
    const ScanResult results =
        trace_scan(op.graph(), joined({parts.carry}), joined({parts.sequences}), step,
                   {parts.length, op.flag("reverse")}, true);
    return joined({results.carry, results.outputs});
  });
}

Samples samples(Sampler& make) {
  const Subgraph cell = sample_body({{2}, {2}, {}}, [](const Vars& x) {
    return Vars{tanh(x[0] * x[2] + x[1]), sum(x[0] * x[1])};
  });
  const Subgraph swap =
      sample_body({{}, {}}, [](const Vars& x) { return Vars{x[1], tanh(x[0] * x[1])}; });
  const Subgraph shrink = sample_body({{2}}, [](const Vars& x) { return Vars{sum(x[0])}; });
  const auto recurrent = [&](std::int64_t length, bool reverse) {
    return Sample{{make.floats({2}), make.floats({length, 2}), make.floats({})},
                  {{"body", cell}, {"carries", 1}, {"sequences", 1}, {"reverse", reverse}}};
  };
  return {
      recurrent(3, false),
      recurrent(2, true),
      recurrent(0, false),
      {{make.floats({}), make.floats({})}, {{"body", swap}, {"carries", 2}, {"length", 3}}},
      {{make.floats({3, 2})}, {{"body", shrink}, {"sequences", 1}}},
      {{make.floats({2})},
       {{"body", shrink}, {"carries", 1}, {"length", 2}},
       "It must keep its type"},
      {{make.floats({3}), make.floats({4})},
       {{"body", swap}, {"sequences", 2}},
       "the scan has 3 steps"},
      {{make.floats({}), make.floats({})}, {{"body", swap}, {"carries", 2}}, "give a length"},
      {{make.floats({})}, {{"body", swap}, {"carries", 2}}, "1 inputs are left"},
  };
}

}  // namespace

OpDef define() {
  return {
      .name = "scan",
      .summary =
          "Runs a body along the first axis of sequences, with a carry. The inputs are the carry, "
          "the sequences and shared values.",
      .inputs = {{"inputs", Role::any, Arity::variadic}},
      .attrs = {{"body", AttrType::graph},
                {"carries", AttrType::integer, 0},
                {"sequences", AttrType::integer, 0},
                {"length", AttrType::dim, Attr()},
                {"reverse", AttrType::flag, false}},
      .traits = {.halves = true},
      .infer = infer,
      .vjp = vjp,
      .kernel = planned_with_bodies,
      .in_mode = in_mode,
      .samples = samples,
  };
}

}  // namespace ops::scan_op
}  // namespace pullback
