// Branches and loops.
#include "ops/control/shared/control.hpp"
#include "io/onnx/export/exporter.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/control.hpp"
#include "pullback/ops/indexing.hpp"

namespace pullback::onnx::exporting {
namespace {

Results export_cond(const Call& op) {
  Tracer tracer(op.graph());
  const auto branch = [&](std::string_view name) {
    return Routine{{}, inline_body(op.graph(), *op.subgraph(name), op.inputs().subspan(1))};
  };
  const Closure closure = tracer.close({branch("then_branch"), branch("else_branch")});
  return op.emit_with_bodies("If", {op.input()}, closure, {"then_branch", "else_branch"});
}

// The body of a Loop takes the trip's number and the condition before the state, and gives the next
// condition before its results.
Closure loop_body(const Call& op, std::span<const Var> state,
                  const std::function<Vars(Var trip, Var condition, const Vars& state)>& step) {
  Tracer tracer(op.graph());
  const Vars header = {tracer.argument(int64, {}), tracer.argument(boolean, {})};
  const Vars arguments = ops::arguments_like(tracer, state);
  return tracer.close({{ops::joined({header, arguments}), step(header[0], header[1], arguments)}});
}

Results export_while_loop(const Call& op) {
  const std::span<const Var> state = op.inputs().first(op.outputs().size());
  const auto call = [&](std::string_view body, std::span<const Var> now) {
    return inline_body(op.graph(), *op.subgraph(body),
                       ops::joined({now, op.inputs().subspan(state.size())}));
  };
  const auto test = [&](std::span<const Var> now) {
    return reshape(call("condition", now)[0], Shape());
  };
  const Closure body = loop_body(op, state, [&](Var, Var, const Vars& now) {
    const Vars next = call("body", now);
    return ops::joined({Vars{test(next)}, next});
  });
  const Vars header = {op.has("max_iterations") ? op.scalar(op.dim("max_iterations")) : Var(),
                       test(state)};
  return op.emit_with_bodies("Loop", ops::joined({header, state}), body, {"body"});
}

// ONNX's Scan needs a sequence, and runtimes need it to have a step. Any other scan is a Loop.
Results export_scan(const Call& op) {
  const std::span<const Var> carry = op.inputs().first(op.integer("carries"));
  const std::span<const Var> sequences = op.inputs().subspan(carry.size(), op.integer("sequences"));
  const std::span<const Var> shared = op.inputs().subspan(carry.size() + sequences.size());
  const Dim length = op.has("length") ? op.dim("length") : sequences.front().dim(0);
  const bool reverse = op.flag("reverse");
  const auto step = [&](const Vars& state, const Vars& slices) {
    return inline_body(op.graph(), *op.subgraph("body"), ops::joined({state, slices, shared}));
  };

  if (!sequences.empty() && is_less(0, length) == Truth::yes) {
    Tracer tracer(op.graph());
    const Vars state = ops::arguments_like(tracer, carry);
    Vars slices;
    for (const Var each : sequences)
      slices.push_back(tracer.argument(each.dtype(), ops::subshape(each.shape(), 1, each.rank())));
    const Closure body = tracer.close({{ops::joined({state, slices}), step(state, slices)}});
    Attributes attributes = {{"num_scan_inputs", std::ssize(sequences)}};
    if (reverse) attributes["scan_input_directions"] = Ints(sequences.size(), 1);
    if (reverse && op.outputs().size() > carry.size())
      attributes["scan_output_directions"] = Ints(op.outputs().size() - carry.size(), 1);
    return op.emit_with_bodies("Scan", ops::joined({carry, sequences}), body, {"body"}, attributes);
  }

  const Closure body = loop_body(op, carry, [&](Var trip, Var condition, const Vars& state) {
    Vars slices;
    for (const Var each : sequences) slices.push_back(gather(each, reverse ? -1 - trip : trip));
    return ops::joined({Vars{condition}, step(state, slices)});
  });
  const Vars header = {op.scalar(length), op.scalar(1, boolean)};
  Results results = op.emit_with_bodies("Loop", ops::joined({header, carry}), body, {"body"});
  for (Var& stacked : std::span(results).subspan(carry.size())) {
    // After no trip at all, a runtime has seen no step to take the other extents from.
    stacked = op.emit_as(stacked.type(), "Reshape", {stacked, op.list(stacked.shape())},
                         {{"allowzero", 1}});
    if (reverse) stacked = pullback::reverse(stacked, 0);
  }
  return results;
}

}  // namespace

Exporters control_exporters() {
  return {
      {"cond", export_cond},
      {"scan", export_scan},
      {"while_loop", export_while_loop},
  };
}

}  // namespace pullback::onnx::exporting
