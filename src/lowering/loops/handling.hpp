// What a register program does with a node of a lowered graph.
#pragma once

#include <cstddef>

#include "pullback/graph.hpp"

namespace pullback {

/// A value of up to so many bytes lives in registers. A larger one lies behind an address.
inline constexpr std::size_t most_register_bytes = 1024;

std::size_t byte_size(Var variable);
inline bool is_small(Var variable) { return byte_size(variable) <= most_register_bytes; }

enum class Handling : std::uint8_t {
  /// It calls the node's kernel, in one plan with the like nodes around it.
  kernel,
  view,
  elementwise,
  /// Its results are registers of its inputs, in an order that is known now.
  rearrangement,
  reduction,
  product,
  /// It reads a few elements of an array, or writes them, at a place that may be computed.
  lookup,
  update,
  /// Its kernel writes into a large array, in place where it can.
  kernel_update,
  control,
};

Handling handling_of(const Node& node);

}  // namespace pullback
