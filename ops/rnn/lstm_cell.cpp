#include "ops/kit/op.hpp"
#include "ops/rnn/shared/cell_activation.hpp"
#include "ops/rnn/shared/recurrence.hpp"
#include "ops/rnn/shared/recurrent_call.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

LstmState lstm_cell(Var x, const RnnWeights& weights, const LstmState& state,
                    const LstmOptions& options) {
  using namespace ops::recurrence;
  const Vars results = apply_step("lstm_cell", x, weights,
                                  {state.hidden, state.cell, options.peephole}, attrs_of(options));
  return {results[0], results[1]};
}

namespace ops::lstm_cell_op {
namespace {

using namespace recurrence;

Step make_step(const Node& op, const Weights& weights) {
  const Vars peepholes =
      weights.peephole.exists() ? gate_blocks(weights.peephole, 3, weights.size) : Vars(3);
  const auto gate = [=](Var input, Var weight, Var cell) {
    return activate(op, "gate_activation", weight.exists() ? input + weight * cell : input);
  };
  return [=](Var projected, const Vars& state) -> Vars {
    const Vars z = gate_blocks(
        projected + linear(state[0], weights.hidden_weight, weights.hidden_bias), 4, weights.size);
    const Var input = gate(z[0], peepholes[0], state[1]);
    const Var forget = op.flag("input_forget") ? 1 - input : gate(z[1], peepholes[1], state[1]);
    Var cell = forget * state[1] + input * activate(op, "activation", z[2]);
    if (op.has("cell_clip")) cell = clip(cell, -op.number("cell_clip"), op.number("cell_clip"));
    const Var output = gate(z[3], peepholes[2], cell);
    return {output * activate(op, "output_activation", cell, op.flag("clip_output")), cell};
  };
}

std::optional<kernels::CellKind> kernel_kind(const Node& op) {
  if (!has_usual_activations(op) || op.flag("input_forget") || op.has("cell_clip") ||
      op.input(peephole).exists())
    return {};
  return kernels::CellKind::lstm;
}

Samples samples(Sampler& make) {
  const Cell cell = lstm_equations();
  return {
      sample(make, cell, {.x = {3, 1}, .peephole = true}),
      sample(make, cell, {.x = {2, 3}, .peephole = true},
             {{"input_forget", true}, {"clip", 0.5}, {"output_activation", "softsign"}}),
      sample(make, cell, {.x = {3, 2}}, {{"cell_clip", 0.25}}),
      sample(make, cell, {.x = {3, 2}}, {{"cell_clip", -1}}, "must be positive"),
      sample(make, cell, {.x = {0, 3}, .bare = true}),
      sample(make, gru_equations(), {.x = {2, 3}}, {}, "must have shape [8, 2]"),
  };
}

}  // namespace

OpDef define() {
  return step_op(
      lstm_equations(),
      {.name = "lstm_cell",
       .summary = "One step of a long short-term memory: the next hidden and cell state.",
       .samples = samples});
}

}  // namespace ops::lstm_cell_op

namespace ops::recurrence {

Cell lstm_equations() {
  return {.gates = 4,
          .has_memory = true,
          .attrs = cell_attrs({{"activation", RnnActivation::tanh},
                               {"gate_activation", RnnActivation::sigmoid},
                               {"output_activation", RnnActivation::tanh}},
                              {{"clip_output", AttrType::flag, true},
                               {"input_forget", AttrType::flag, false},
                               {"cell_clip", AttrType::number, Attr()}}),
          .make_step = lstm_cell_op::make_step,
          .kernel_kind = lstm_cell_op::kernel_kind};
}

Attrs attrs_of(const LstmOptions& options) {
  return {{"activation", options.activation},
          {"activation_parameters", options.activation_parameters},
          {"gate_activation", options.gate_activation},
          {"gate_activation_parameters", options.gate_activation_parameters},
          {"output_activation", options.output_activation},
          {"output_activation_parameters", options.output_activation_parameters},
          {"clip", options.clip},
          {"clip_output", options.clip_output},
          {"input_forget", options.input_forget},
          {"cell_clip", options.cell_clip}};
}

}  // namespace ops::recurrence
}  // namespace pullback
