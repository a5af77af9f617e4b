// What custom_gradient and custom_jvp share.
#pragma once

#include "pullback/graph.hpp"

namespace pullback::ops {

/// Throws: the rule covers only the xs, and the op reads this variable beside them.
[[noreturn]] void refuse_derivative_by_shared(Var shared);

}  // namespace pullback::ops
