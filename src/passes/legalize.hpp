// From any node to nodes that have kernels.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback {

/// Whether all that the node's kernel depends on is known: the shapes of its inputs, its attributes
/// and its settings.
bool is_determined(const Node& node);

/// One step for a determined node: widens half types, lowers it, or expands it. Nothing if it can
/// run.
Results legalize(const Node& node);

/// The kernel of a legal node that is not a view.
Kernel bind_kernel(Binding& node);

}  // namespace pullback
