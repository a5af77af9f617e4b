// Makes ops from the equations of a recurrent cell: one step, a layer over sequences, and its
// gradient.
#pragma once

#include "kernels/recurrent/cells.hpp"
#include "pullback/op_def.hpp"
#include "pullback/ops/control.hpp"
#include "pullback/ops/rnn.hpp"

namespace pullback::ops::recurrence {

/// What one direction has besides its input weight and bias. The last two may be none.
struct Weights {
  Dim size;
  Var hidden_weight, hidden_bias, peephole;
};

/// The next state, hidden first, from W x + b as [batch, gates * size] and the last state.
using Step = std::function<Vars(Var projected, const Vars& state)>;

struct Cell {
  std::int64_t gates = 1;
  /// Whether it has a cell state and peepholes.
  bool has_memory = false;
  std::vector<AttrSpec> attrs;
  /// What this builds itself stays outside the loop.
  Step (*make_step)(const Node& op, const Weights& weights) = nullptr;
  /// The kernel that computes a node's equations, if one does.
  std::optional<kernels::CellKind> (*kernel_kind)(const Node& op) = nullptr;
};

/// Each is defined in the file of its single step.
Cell rnn_equations();
Cell gru_equations();
Cell lstm_equations();
Attrs attrs_of(const RnnOptions& options);
Attrs attrs_of(const GruOptions& options);
Attrs attrs_of(const LstmOptions& options);

/// Completes an op that has a name, a summary and samples.
OpDef step_op(const Cell& cell, OpDef op);
OpDef layer_op(const Cell& cell, OpDef op);
/// The op LAYER_backward, which takes the layer's inputs and then its results' cotangents.
OpDef layer_backward_op(const Cell& cell, const std::string& layer,
                        std::function<Samples(Sampler&)> samples);

/// Apply such ops. `rest` is the states, and then the peepholes of a cell that has them.
Vars apply_step(std::string_view op, Var x, const RnnWeights& weights, const Vars& rest,
                const Attrs& attrs);
Vars apply_layer(std::string_view op, Var x, const RnnWeights& weights, Vars rest,
                 const SequenceOptions& sequence, Attrs attrs);

/// x as `count` blocks of `size` along its last axis.
Vars gate_blocks(Var x, std::size_t count, const Dim& size);

struct SampleForm {
  /// [batch, features] for a step, with time before or between them for a layer.
  Ints x;
  /// The leading axis of weights and states, if any.
  Ints directions = {};
  /// Without biases and states.
  bool bare = false;
  std::optional<Ints> lengths = {};
  bool batch_first = false;
  bool peephole = false;
  /// For a layer's gradient.
  std::vector<std::optional<Ints>> cotangents = {};
};

/// A call with a state size of 2.
Sample sample(Sampler& make, const Cell& cell, const SampleForm& form, Attrs attrs = {},
              std::string error = {});

}  // namespace pullback::ops::recurrence
