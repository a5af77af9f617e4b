// The order in which a register program takes the nodes of a body.
#pragma once

#include "lowering/loops/handling.hpp"

namespace pullback::registers {

/// One node, or nodes with the handling `kernel` that are planned together.
struct Stage {
  Handling handling;
  std::vector<Node> nodes;
};

/// The variable whose memory a view has, or else the variable itself.
Var behind_views(Var variable);

/// The nodes that the outputs need, views apart. Kernels come in few stages, so that they fuse, and
/// whatever may overwrite an array waits for its other readers where it can.
std::vector<Stage> order_body(const Graph& body);

}  // namespace pullback::registers
