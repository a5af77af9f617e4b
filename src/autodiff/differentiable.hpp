#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// Whether the variable is present, and of a dtype that has derivatives.
inline bool carries_gradient(Var variable) {
  return variable.exists() && is_floating(variable.dtype());
}

}  // namespace pullback
