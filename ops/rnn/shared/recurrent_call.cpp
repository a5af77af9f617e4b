#include "ops/rnn/shared/recurrent_call.hpp"

#include "ops/kit/op.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback::ops::recurrence {

Call::Call(const Node& node, const Cell& cell, Form form)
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

Shape Call::part_shape(std::size_t input) const {
  switch (input) {
    case input_weight: return {gates * size, op.input(data).dim(-1)};
    case hidden_weight: return {gates * size, size};
    case input_bias:
    case hidden_bias: return {gates * size};
    case peephole: return {3 * size};
    default: return {batch, size};
  }
}

Shape Call::whole_shape(std::size_t input) const {
  Shape shape = part_shape(input);
  shape.insert(shape.begin(), leading.begin(), leading.end());
  return shape;
}

Var Call::part(std::size_t input, std::int64_t index) const {
  return part(input < end ? op.input(input) : Var(), input, index);
}

// It is spelled in the call's own extents, so that a state keeps its type from step to step.
Var Call::part(Var whole, std::size_t input, std::int64_t index) const {
  if (!whole.exists()) return {};
  if (directions() == 2) whole = narrow(whole, 0, index, 1);
  return whole.shape() == part_shape(input) ? whole : reshape(whole, part_shape(input));
}

Var Call::joined(const Vars& parts) const { return leading.empty() ? parts[0] : stack(parts); }

Var Call::project(Var x, std::int64_t index) const {
  return linear(x, part(input_weight, index), part(input_bias, index));
}

Weights Call::weights(std::int64_t index) const {
  return {size, part(hidden_weight, index), part(hidden_bias, index), part(peephole, index)};
}

Vars Call::initial_state(std::int64_t index) const {
  Vars state;
  for (const Input input : states) {
    const Var given = part(input, index);
    state.push_back(given.exists() ? given
                                   : full(op.graph(), op.input().dtype(), {batch, size}, 0));
  }
  return state;
}

}  // namespace pullback::ops::recurrence
