// What squeeze and unsqueeze share.
#pragma once

#include "pullback/op_def.hpp"

namespace pullback::ops {

/// Completes the definition of a view of x whose shape follows from the setting `axes`.
OpDef reshaping(OpDef op);

}  // namespace pullback::ops
