#include "ops/support/recurrence.hpp"

#include "ops/support/cell_activation.hpp"
#include "ops/support/op.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback::ops::recurrence {
namespace {

// Only a cell with memory has the last two. A layer's lengths come after whichever is last.
enum Input : std::uint8_t {
  data,
  input_weight,
  hidden_weight,
  input_bias,
  hidden_bias,
  hidden,
  memory,
  peephole
};

enum class Form : std::uint8_t { step, layer };

// The extents of a call, as x and the hidden weight give them.
struct Call {
  Call(const Node& node, const Cell& cell, Form form)
      : op(node), gates(cell.gates), end(cell.has_memory ? peephole + 1 : hidden + 1) {
    const Var x = op.input(data);
    const Var recurrent = op.input(hidden_weight);
    if (form == Form::layer) {
      batch_first = op.flag("batch_first");
      direction = op.choice<RnnDirection>("direction");
      if (directions() == 2 || recurrent.rank() > 2) leading = {directions()};
      lengths = op.input(end);
    }
    if (x.rank() != (form == Form::layer ? 3 : 2)) {
      fail("x is {}, but must be [{}, features].", x,
           form == Form::step ? "batch"
           : batch_first      ? "batch, time"
                              : "time, batch");
    }
    require_min_rank(recurrent, "hidden_weight", 2);
    batch = x.dim(batch_first ? 0 : -2);
    size = recurrent.dim(-1);
    states = {hidden};
    if (cell.has_memory) states.push_back(memory);
  }

  std::int64_t directions() const { return direction == RnnDirection::bidirectional ? 2 : 1; }

  // Of one direction's part of an input.
  Shape part_shape(std::size_t input) const {
    switch (input) {
      case input_weight: return {gates * size, op.input(data).dim(-1)};
      case hidden_weight: return {gates * size, size};
      case input_bias:
      case hidden_bias: return {gates * size};
      case peephole: return {3 * size};
      default: return {batch, size};
    }
  }

  Shape whole_shape(std::size_t input) const {
    Shape shape = part_shape(input);
    shape.insert(shape.begin(), leading.begin(), leading.end());
    return shape;
  }

  // It is spelled in the call's own extents, so that a state keeps its type from step to step.
  Var part(std::size_t input, std::int64_t index) const {
    Var value = input < end ? op.input(input) : Var();
    if (!value) return {};
    if (directions() == 2) value = narrow(value, 0, index, 1);
    return value.shape() == part_shape(input) ? value : reshape(value, part_shape(input));
  }

  Var project(Var x, std::int64_t index) const {
    return linear(x, part(input_weight, index), part(input_bias, index));
  }

  Weights weights(std::int64_t index) const {
    return {size, part(hidden_weight, index), part(hidden_bias, index), part(peephole, index)};
  }

  Vars initial_state(std::int64_t index) const {
    Vars state;
    for (const Input input : states) {
      const Var given = part(input, index);
      state.push_back(given ? given : full(op.graph(), op.input().dtype(), {batch, size}, 0));
    }
    return state;
  }

  Node op;
  std::int64_t gates;
  // The position after the cell's own inputs.
  std::size_t end;
  std::vector<Input> states;
  bool batch_first = false;
  RnnDirection direction = RnnDirection::forward;
  Shape leading;
  Var lengths;
  Dim batch, size;
};

Types infer(const Node& op, const Cell& cell, Form form) {
  const Call call(op, cell, form);
  check_activations(op);
  // The hidden weight goes first, since the others are measured by it.
  require_shape(op.input(hidden_weight), "hidden_weight", call.whole_shape(hidden_weight));
  for (std::size_t i = input_weight; i < call.end; ++i) {
    if (op.input(i)) require_shape(op.input(i), op.op().inputs[i].name, call.whole_shape(i));
  }
  if (call.lengths) require_shape(call.lengths, "lengths", {call.batch});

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
  if (running) sequences.push_back(running);
  const auto advance = [&](const Vars& state, const Vars& slices) {
    Vars next = step(slices[0], state);
    if (running) {
      for (std::size_t i = 0; i < next.size(); ++i) next[i] = where(slices[1], next[i], state[i]);
    }
    return ScanResult{next, {next[0]}};
  };
  return scan(call.initial_state(index), sequences, advance,
              {.reverse = index == 1 || call.direction == RnnDirection::reverse});
}

Results expand_layer(const Node& op, const Cell& cell) {
  const Call call(op, cell, Form::layer);
  const auto swap_layout = [&](Var x) { return call.batch_first ? permute(x, {1, 0, 2}) : x; };
  const Var given = swap_layout(op.input(data));
  const Var running = call.lengths ? running_steps(call.lengths, given.dim(0), call.batch) : Var();
  const auto without_padding = [&](Var x) { return running ? where(running, x, 0) : x; };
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
  for (const Vars& state : states)
    results.push_back(call.leading.empty() ? state[0] : stack(state));
  return results;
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
  if (form.lengths) made.inputs.emplace_back(Sampler::list(*form.lengths));
  return made;
}

}  // namespace pullback::ops::recurrence
