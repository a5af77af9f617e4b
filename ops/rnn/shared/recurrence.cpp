#include "ops/rnn/shared/recurrence.hpp"

#include "graph/body.hpp"
#include "ops/control/shared/control.hpp"
#include "ops/kit/op.hpp"
#include "ops/rnn/shared/cell_activation.hpp"
#include "ops/rnn/shared/recurrent_call.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops::recurrence {
namespace {

Types infer(const Node& op, const Cell& cell, Form form) {
  const Call call(op, cell, form);
  check_activations(op);
  // The hidden weight goes first, since the others are measured by it.
  require_shape(op.input(hidden_weight), "hidden_weight", call.whole_shape(hidden_weight));
  for (std::size_t i = input_weight; i < call.end; ++i) {
    if (op.input(i).exists())
      require_shape(op.input(i), op.op().inputs[i].name, call.whole_shape(i));
  }
  if (call.lengths.exists()) require_shape(call.lengths, "lengths", {call.batch});

  const Var x = op.input(data);
  Types types(call.states.size(), {x.dtype(), call.whole_shape(hidden)});
  if (form == Form::layer)
    types.insert(types.begin(),
                 {x.dtype(), with_extent(x.shape(), 2, call.directions() * call.size)});
  return types;
}

Results expand_step(const Node& op, const Cell& cell) {
  const Call call(op, cell, Form::step);
  return cell.make_step(op, call.weights(0))(call.project(op.input(data), 0),
                                             call.initial_state(0));
}

// bool[time, batch, 1]: whether a step lies before its row's end. Marking each end by a scatter,
// where a comparison would do, refuses a length outside [0, time].
Var running_steps(Var lengths, const Dim& time, const Dim& batch) {
  const Var ends =
      scatter_along_axis(full(lengths.graph(), int64, {time + 1, batch, 1}, 0),
                         reshape(lengths, {1, batch, 1}), 1, {.axis = 0, .wrap = false});
  return equal(narrow(cumsum(ends, {.axis = 0}), 0, 0, time), 0);
}

// One direction over time-major x. A row's state rests at each step that is not running.
ScanResult walk(const Call& call, const Cell& cell, Var x, Var running, std::int64_t index) {
  const Step step = cell.make_step(call.op, call.weights(index));
  Vars sequences = {call.project(x, index)};
  if (running.exists()) sequences.push_back(running);
  const auto advance = [&](const Vars& state, const Vars& slices) {
    Vars next = step(slices[0], state);
    if (running.exists()) {
      for (std::size_t i = 0; i < next.size(); ++i) next[i] = where(slices[1], next[i], state[i]);
    }
    return ScanResult{next, {next[0]}};
  };
  return scan(call.initial_state(index), sequences, advance, {.reverse = call.is_reverse(index)});
}

Results expand_layer(const Node& op, const Cell& cell) {
  const Call call(op, cell, Form::layer);
  const auto swap_layout = [&](Var x) { return call.batch_first ? permute(x, {1, 0, 2}) : x; };
  const Var given = swap_layout(op.input(data));
  const Var running =
      call.lengths.exists() ? running_steps(call.lengths, given.dim(0), call.batch) : Var();
  const auto without_padding = [&](Var x) { return running.exists() ? where(running, x, 0) : x; };
  // Padding may hold anything, and a NaN there would reach the gradients of the weights.
  const Var x = without_padding(given);

  Vars outputs;
  std::vector<Vars> states(call.states.size());
  for (std::int64_t index = 0; index < call.directions(); ++index) {
    const ScanResult walked = walk(call, cell, x, running, index);
    outputs.push_back(walked.outputs[0]);
    for (std::size_t i = 0; i < states.size(); ++i) states[i].push_back(walked.carry[i]);
  }
  Results results = {
      swap_layout(without_padding(outputs.size() == 1 ? outputs[0] : concat(outputs, -1)))};
  for (const Vars& state : states) results.push_back(call.joined(state));
  return results;
}

// The gradient op has a result for each of these.
std::vector<std::size_t> given_values(const Call& call) {
  std::vector<std::size_t> given;
  for (std::size_t i = 0; i < call.end; ++i) {
    if (call.op.input(i).exists()) given.push_back(i);
  }
  return given;
}

Gradients layer_vjp(const Backward& op, const Cell& cell) {
  const Call call(op, cell, Form::layer);
  if (!cell.kernel_kind(op)) return op.differentiate_expansion();
  Vars inputs(op.inputs().begin(), op.inputs().end());
  inputs.resize(call.end + 1);
  for (std::size_t i = 0; i < op.outputs().size(); ++i) inputs.push_back(op.grad(i));
  const Results found = op.graph().apply(op.op().name + "_backward", inputs, op.attrs());
  Gradients gradients(call.end);
  auto next = found.begin();
  for (const std::size_t input : given_values(call)) gradients[input] = *next++;
  return gradients;
}

Types infer_gradients(const Node& op, const Cell& cell) {
  const Call call(op, cell, Form::layer);
  const Types results = infer(op, cell, Form::layer);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (const Var given = call.cotangent(i); given.exists())
      require_shape(given, op.op().inputs[call.end + 1 + i].name, results[i].shape);
  }
  Types types;
  for (const std::size_t input : given_values(call)) types.push_back(like(op.input(input)));
  return types;
}

// The layer's expansion is differentiated in a body, where no rule lowers it first, and where a
// variable that is several of the inputs is not one.
Results expand_gradients(const Node& op, const Cell& cell, const std::string& layer) {
  const Call call(op, cell, Form::layer);
  Tracer tracer(op.graph());
  Routine routine;
  Vars stand_ins(op.op().inputs.size()), arguments;
  for (std::size_t i = 0; i < op.inputs().size(); ++i) {
    if (!op.input(i).exists()) continue;
    arguments.push_back(op.input(i));
    stand_ins[i] = tracer.argument(op.input(i).dtype(), op.input(i).shape());
    routine.arguments.push_back(stand_ins[i]);
  }
  const std::span<const Var> inputs = std::span(stand_ins).first(call.end + 1);
  const Node forward = op.graph().apply(layer, inputs, op.attrs())[0].producer();
  Vars xs;
  for (const std::size_t input : given_values(call)) xs.push_back(inputs[input]);
  const std::span<const Var> cotangents = std::span(stand_ins).subspan(inputs.size());
  routine.results =
      or_zeros(Backward().differentiate(expand_layer(forward, cell), xs, cotangents), xs);
  return inline_body(op.graph(), *tracer.close({routine}).bodies[0], arguments);
}

OpDef completed(const Cell& cell, Form form, OpDef op) {
  const auto add_optional = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) op.inputs.push_back({name, Role::value, Arity::optional});
  };
  op.inputs = {{"x"}, {"input_weight"}, {"hidden_weight"}};
  add_optional({"input_bias", "hidden_bias", "hidden"});
  if (cell.has_memory) add_optional({"cell", "peephole"});
  op.domain = Domain::floating;
  op.attrs = cell.attrs;
  op.infer = [=](const Inference& node) { return infer(node, cell, form); };
  op.expand = [=](const Node& node) {
    return form == Form::step ? expand_step(node, cell) : expand_layer(node, cell);
  };
  return op;
}

}  // namespace

OpDef step_op(const Cell& cell, OpDef op) { return completed(cell, Form::step, std::move(op)); }

OpDef layer_op(const Cell& cell, OpDef op) {
  op = completed(cell, Form::layer, std::move(op));
  op.inputs.push_back({"lengths", Role::index, Arity::optional});
  op.attrs.insert(
      op.attrs.begin(),
      {{"direction", AttrType::text, "forward", {"forward", "reverse", "bidirectional"}},
       {"batch_first", AttrType::flag, false}});
  op.vjp = [=](const Backward& node) { return layer_vjp(node, cell); };
  op.jvp = [](const Forward& node) { return node.differentiate_expansion(); };
  return op;
}

OpDef layer_backward_op(const Cell& cell, const std::string& layer,
                        std::function<Samples(Sampler&)> samples) {
  OpDef op = layer_op(
      cell, {.name = layer + "_backward",
             .summary = fmt::format("The gradient of {} for each floating-point input that is "
                                    "given, from the cotangents of its results.",
                                    layer),
             .samples = std::move(samples)});
  for (const char* name : {"d_output", "d_hidden"})
    op.inputs.push_back({name, Role::value, Arity::optional});
  if (cell.has_memory) op.inputs.push_back({"d_cell", Role::value, Arity::optional});
  op.infer = [=](const Inference& node) { return infer_gradients(node, cell); };
  op.vjp = nullptr;
  op.jvp = nullptr;
  op.expand = [=](const Node& node) { return expand_gradients(node, cell, layer); };
  return op;
}

Vars apply_step(std::string_view op, Var x, const RnnWeights& weights, const Vars& rest,
                const Attrs& attrs) {
  Vars inputs = {x, weights.input_weight, weights.hidden_weight, weights.input_bias,
                 weights.hidden_bias};
  inputs.insert(inputs.end(), rest.begin(), rest.end());
  return x.graph().apply(op, inputs, attrs);
}

Vars apply_layer(std::string_view op, Var x, const RnnWeights& weights, Vars rest,
                 const SequenceOptions& sequence, Attrs attrs) {
  rest.push_back(sequence.lengths);
  attrs.insert(attrs.end(),
               {{"direction", sequence.direction}, {"batch_first", sequence.batch_first}});
  return apply_step(op, x, weights, rest, attrs);
}

Vars gate_blocks(Var x, std::size_t count, const Dim& size) {
  return split(x, {.sizes = Shape(count, size), .axis = -1});
}

Sample sample(Sampler& make, const Cell& cell, const SampleForm& form, Attrs attrs,
              std::string error) {
  constexpr std::int64_t size = 2;
  const std::int64_t rows = cell.gates * size;
  const Ints state = {form.batch_first ? form.x.front() : form.x.end()[-2], size};
  std::vector<Ints> shapes = {{rows, form.x.back()}, {rows, size}, {rows}, {rows}, state};
  if (cell.has_memory) shapes.insert(shapes.end(), {state, Ints{3 * size}});

  if (form.batch_first) attrs.emplace_back("batch_first", true);
  Sample made{{make.floats(form.x)}, std::move(attrs), std::move(error)};
  for (Ints& shape : shapes) {
    shape.insert(shape.begin(), form.directions.begin(), form.directions.end());
    const bool absent = form.bare && made.inputs.size() > hidden_weight;
    made.inputs.push_back(absent ? std::nullopt : std::optional(make.floats(shape, -1, 1)));
  }
  if (cell.has_memory && !form.peephole) made.inputs.back().reset();
  if (form.lengths || !form.cotangents.empty())
    made.inputs.push_back(form.lengths ? std::optional(Sampler::list(*form.lengths))
                                       : std::nullopt);
  for (const std::optional<Ints>& shape : form.cotangents)
    made.inputs.push_back(shape ? std::optional(make.floats(*shape)) : std::nullopt);
  return made;
}

}  // namespace pullback::ops::recurrence
