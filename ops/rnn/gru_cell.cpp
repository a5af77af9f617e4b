#include "ops/kit/op.hpp"
#include "ops/rnn/shared/cell_activation.hpp"
#include "ops/rnn/shared/recurrence.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var gru_cell(Var x, const RnnWeights& weights, Var hidden, const GruOptions& options) {
  using namespace ops::recurrence;
  return apply_step("gru_cell", x, weights, {hidden}, attrs_of(options))[0];
}

namespace ops::gru_cell_op {
namespace {

using namespace recurrence;

Vars blend(const Node& op, Var update_input, Var candidate_input, Var hidden) {
  const Var update = activate(op, "gate_activation", update_input);
  return {(1 - update) * activate(op, "activation", candidate_input) + update * hidden};
}

// One product serves all three gates, and the reset gate scales the candidate's part of it.
Step reset_product(const Node& op, const Weights& weights) {
  return [=](Var projected, const Vars& state) {
    const Vars x = gate_blocks(projected, 3, weights.size);
    const Vars h =
        gate_blocks(linear(state[0], weights.hidden_weight, weights.hidden_bias), 3, weights.size);
    const Var reset = activate(op, "gate_activation", x[0] + h[0]);
    return blend(op, x[1] + h[1], x[2] + reset * h[2], state[0]);
  };
}

// The reset gate scales the state, so the candidate needs a product of its own.
Step reset_state(const Node& op, const Weights& weights) {
  const SplitOptions gates_and_candidate = {.sizes = {2 * weights.size, weights.size}};
  const Vars weight = split(weights.hidden_weight, gates_and_candidate);
  const Vars bias =
      weights.hidden_bias.exists() ? split(weights.hidden_bias, gates_and_candidate) : Vars(2);
  return [=](Var projected, const Vars& state) {
    const Vars x = gate_blocks(projected, 3, weights.size);
    const Vars h = gate_blocks(linear(state[0], weight[0], bias[0]), 2, weights.size);
    const Var reset = activate(op, "gate_activation", x[0] + h[0]);
    return blend(op, x[1] + h[1], x[2] + linear(reset * state[0], weight[1], bias[1]), state[0]);
  };
}

Step make_step(const Node& op, const Weights& weights) {
  return op.flag("linear_before_reset") ? reset_product(op, weights) : reset_state(op, weights);
}

std::optional<kernels::CellKind> kernel_kind(const Node& op) {
  if (!has_usual_activations(op) || !op.flag("linear_before_reset")) return {};
  return kernels::CellKind::gru;
}

Samples samples(Sampler& make) {
  const Cell cell = gru_equations();
  return {
      sample(make, cell, {.x = {3, 1}}),
      sample(make, cell, {.x = {2, 3}},
             {{"linear_before_reset", false}, {"gate_activation", "hard_sigmoid"}}),
      sample(make, cell, {.x = {0, 3}, .bare = true}, {{"linear_before_reset", false}}),
      sample(make, rnn_equations(), {.x = {2, 3}}, {}, "must have shape [6, 2]"),
  };
}

}  // namespace

OpDef define() {
  return step_op(
      gru_equations(),
      {.name = "gru_cell", .summary = "One step of a gated recurrent unit.", .samples = samples});
}

}  // namespace ops::gru_cell_op

namespace ops::recurrence {

Cell gru_equations() {
  return {.gates = 3,
          .attrs = cell_attrs(
              {{"activation", RnnActivation::tanh}, {"gate_activation", RnnActivation::sigmoid}},
              {{"linear_before_reset", AttrType::flag, true}}),
          .make_step = gru_cell_op::make_step,
          .kernel_kind = gru_cell_op::kernel_kind};
}

Attrs attrs_of(const GruOptions& options) {
  return {{"activation", options.activation},
          {"activation_parameters", options.activation_parameters},
          {"gate_activation", options.gate_activation},
          {"gate_activation_parameters", options.gate_activation_parameters},
          {"clip", options.clip},
          {"linear_before_reset", options.linear_before_reset}};
}

}  // namespace ops::recurrence
}  // namespace pullback
