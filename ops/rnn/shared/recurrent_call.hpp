// A node of a recurrent op, as its inference, expansion and lowering read it.
#pragma once

#include "ops/rnn/shared/recurrence.hpp"

namespace pullback::ops::recurrence {

/// Only a cell with memory has the last two. A layer's lengths come after whichever is last, and
/// then, for its gradient, a cotangent for each result.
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

/// The extents of a call, as x and the hidden weight give them.
struct Call {
  Call(const Node& node, const Cell& cell, Form form);

  std::int64_t directions() const { return direction == RnnDirection::bidirectional ? 2 : 1; }
  bool is_reverse(std::int64_t index) const {
    return index == 1 || direction == RnnDirection::reverse;
  }
  Var cotangent(std::size_t result) const { return op.input(end + 1 + result); }

  /// Of one direction's part of an input.
  Shape part_shape(std::size_t input) const;
  Shape whole_shape(std::size_t input) const;

  /// One direction's part of an input, or of a tensor of its shape. None for none.
  Var part(std::size_t input, std::int64_t index) const;
  Var part(Var whole, std::size_t input, std::int64_t index) const;
  /// The parts of all directions as a tensor of their input's shape.
  Var joined(const Vars& parts) const;

  Var project(Var x, std::int64_t index) const;
  Weights weights(std::int64_t index) const;
  Vars initial_state(std::int64_t index) const;

  Node op;
  std::int64_t gates;
  /// The position after the cell's own inputs.
  std::size_t end;
  std::vector<Input> states;
  bool batch_first = false;
  RnnDirection direction = RnnDirection::forward;
  Shape leading;
  Var lengths;
  Dim batch, size;
};

}  // namespace pullback::ops::recurrence
