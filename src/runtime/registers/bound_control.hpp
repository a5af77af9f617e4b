// Makes the kernel of a node with a `Control`.
#pragma once

#include "runtime/bound_call.hpp"

namespace pullback {

struct BoundControl {
  BoundCall call;
  /// What the kernel holds beside its scratch: registers, its bodies' arenas and tapes.
  std::size_t held_bytes = 0;
};

BoundControl bind_control(const Node& node, const InterpreterOptions& options);

}  // namespace pullback
