// From any node to nodes that have kernels.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback {

/// Whether all that the node's kernel depends on is known: the shapes of its inputs, its attributes
/// and its settings.
bool is_determined(const Node& node);

/// The steps by which a determined node comes to run, in their order. Each gives nothing if it does
/// not apply.
Results widen_if_half(const Node& node);
Results lower_for_kernel(const Node& node);
Results expand_without_kernel(const Node& node);

/// The first of those that applies, if the node is determined.
Results legalize(const Node& node);

/// The kernel of a legal node that is not a view.
Kernel bind_kernel(Binding& node);

}  // namespace pullback
