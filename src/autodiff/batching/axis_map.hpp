// The one rule that serves most ops: the examples become an axis that the op only carries.
#pragma once

#include "autodiff/batching/mapped.hpp"
#include "pullback/op_def.hpp"

namespace pullback::batching {

/// The node's results for all examples, by its op's traits and axis map. Nothing if they do not
/// cover these inputs.
Values by_axes(const Node& node, const Values& inputs, const Dim& count);

}  // namespace pullback::batching
