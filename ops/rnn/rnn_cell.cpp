#include "ops/kit/op.hpp"
#include "ops/rnn/shared/cell_activation.hpp"
#include "ops/rnn/shared/recurrence.hpp"
#include "pullback/ops/nn.hpp"

namespace pullback {

Var rnn_cell(Var x, const RnnWeights& weights, Var hidden, const RnnOptions& options) {
  using namespace ops::recurrence;
  return apply_step("rnn_cell", x, weights, {hidden}, attrs_of(options))[0];
}

namespace ops::rnn_cell_op {
namespace {

using namespace recurrence;

Step make_step(const Node& op, const Weights& weights) {
  return [=](Var projected, const Vars& state) -> Vars {
    return {activate(op, "activation",
                     projected + linear(state[0], weights.hidden_weight, weights.hidden_bias))};
  };
}

std::optional<kernels::CellKind> kernel_kind(const Node& op) {
  if (has_usual_activations(op)) return kernels::CellKind::tanh;
  if (op.text("activation") == "relu" && !op.has("clip")) return kernels::CellKind::relu;
  return {};
}

Samples samples(Sampler& make) {
  const Cell cell = rnn_equations();
  return {
      sample(make, cell, {.x = {3, 5}}),
      sample(make, cell, {.x = {1, 3}, .bare = true},
             {{"activation", "leaky_relu"}, {"activation_parameters", 0.2}, {"clip", 1}}),
      sample(make, cell, {.x = {0, 3}}),
      sample(make, cell, {.x = {2, 2, 3}}, {}, "must be [batch, features]"),
      sample(make, cell, {.x = {2, 3}, .directions = {1}}, {}, "must have shape [2, 2]"),
      sample(make, cell, {.x = {2, 3}}, {{"activation_parameters", 2}}, "but tanh takes 0"),
      sample(make, cell, {.x = {2, 3}}, {{"clip", 0}}, "clip"),
  };
}

}  // namespace

OpDef define() {
  return step_op(rnn_equations(), {.name = "rnn_cell",
                                   .summary = "One step of a plain recurrent network.",
                                   .samples = samples});
}

}  // namespace ops::rnn_cell_op

namespace ops::recurrence {

Cell rnn_equations() {
  return {.attrs = cell_attrs({{"activation", RnnActivation::tanh}}),
          .make_step = rnn_cell_op::make_step,
          .kernel_kind = rnn_cell_op::kernel_kind};
}

Attrs attrs_of(const RnnOptions& options) {
  return {{"activation", options.activation},
          {"activation_parameters", options.activation_parameters},
          {"clip", options.clip}};
}

}  // namespace ops::recurrence
}  // namespace pullback
