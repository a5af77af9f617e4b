#include "graph/mode.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/control/shared/loop_state.hpp"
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

// The carry that each step started from.
Vars carry_history(const Node& op, const Parts& parts) {
  if (parts.carry.empty()) return {};
  const auto step = [&](const Vars& carry, const Vars& slices) {
    Vars next =
        inline_body(op.graph(), *op.subgraph("body"), joined({carry, slices, parts.shared}));
    next.resize(carry.size());
    return ScanResult{next, carry};
  };
  return replaying_scan(op.graph(), joined({parts.carry}), joined({parts.sequences}), step,
                        {parts.length, op.flag("reverse")})
      .outputs;
}

// A scan the other way. Each step computes its forward step again from the history and pulls back
// through it. It carries the cotangent of the carry, and the running sums for the shared values.
Gradients vjp(const Backward& op) {
  const Parts parts(op);
  const std::size_t stepped = parts.carry.size() + parts.sequences.size();
  std::vector<std::size_t> carried, emitted;
  for (std::size_t i = 0; i < op.outputs().size(); ++i) {
    if (i < parts.carry.size() && is_floating(op.output(i).dtype())) carried.push_back(i);
    if (i >= parts.carry.size() && op.grad(i).exists()) emitted.push_back(i);
  }
  const std::size_t flowing = carried.size();
  Vars initial = pick(cotangents_of(op), carried);
  for (const std::size_t i : needed_inputs(op, stepped, op.inputs().size())) carried.push_back(i);
  initial.resize(carried.size());
  std::vector<std::size_t> wanted = carried;
  for (const std::size_t i : needed_inputs(op, parts.carry.size(), stepped)) wanted.push_back(i);

  const auto step = [&](const Vars& carry, const Vars& slices) {
    const Vars inputs = independent(joined({std::span(slices).first(stepped), parts.shared}));
    const Vars ys = inline_body(op.graph(), *op.subgraph("body"), inputs);
    Vars cotangents(ys.size());
    for (std::size_t i = 0; i < flowing; ++i) cotangents[carried[i]] = carry[i];
    for (std::size_t i = 0; i < emitted.size(); ++i) cotangents[emitted[i]] = slices[stepped + i];
    const Vars xs = pick(inputs, wanted);
    Vars found = or_zeros(op.differentiate(ys, xs, cotangents), xs);
    for (std::size_t i = flowing; i < carry.size(); ++i) found[i] = carry[i] + found[i];
    const auto split = found.begin() + std::ssize(carry);
    return ScanResult{{found.begin(), split}, {split, found.end()}};
  };
  const ScanResult back = replaying_scan(
      op.graph(), or_zeros(initial, pick(op.inputs(), carried)),
      joined({carry_history(op, parts), parts.sequences, pick(cotangents_of(op), emitted)}), step,
      {parts.length, !op.flag("reverse")});
  const Vars found = joined({back.carry, back.outputs});
  Gradients gradients(op.inputs().size());
  for (std::size_t i = 0; i < wanted.size(); ++i) gradients[wanted[i]] = found[i];
  return gradients;
}

Kernel kernel(Binding& op) {
  const Parts parts(op);
  const Graph& body = *op.subgraph("body");
  const std::size_t first = parts.carry.size();
  const CompiledBody compiled = op.compile(body);
  op.count_flops(compiled.flops * static_cast<double>(parts.length.value()));
  return [first, step = compiled.kernel, state = LoopState(op, first),
          length = static_cast<std::size_t>(parts.length.value()), reverse = op.flag("reverse"),
          slice_bytes = byte_sizes(body.inputs()), sequences = parts.sequences.size(),
          output_bytes = byte_sizes(body.outputs())](const Buffers& buffers) mutable {
    state.start(buffers);
    for (std::size_t trip = 0; trip < length; ++trip, state.advance(buffers)) {
      const std::size_t position = reverse ? length - 1 - trip : trip;
      for (std::size_t i = first; i < first + sequences; ++i)
        state.inputs[i] = buffers.input<std::byte>(i) + position * slice_bytes[i];
      for (std::size_t i = first; i < output_bytes.size(); ++i)
        state.outputs[i] = buffers.output<std::byte>(i) + position * output_bytes[i];
      step(state.body());
    }
    state.finish(buffers);
  };
}

Results in_mode(const Node& op, Mode mode) {
  return retrace_in_mode(op, mode, [&](const BodyCall& call) {
    const Parts parts(op);
    const auto step = [&](const Vars& carry, const Vars& slices) {
      const Vars all = call("body", joined({carry, slices, parts.shared}));
      const auto split = all.begin() + std::ssize(carry);
      return ScanResult{{all.begin(), split}, {split, all.end()}};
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
      .kernel = kernel,
      .in_mode = in_mode,
      .samples = samples,
  };
}

}  // namespace ops::scan_op
}  // namespace pullback
