// Files keep frozen state apart from other constants, which would unfreeze into parameters.
#pragma once

#include "graph/data.hpp"

namespace pullback {

inline bool is_frozen_state(Var variable) {
  return variable.kind() == VarKind::constant && Access::data(variable).thawed == VarKind::state;
}

/// The kind under which a file lists the variable.
inline VarKind saved_kind(Var variable) {
  return is_frozen_state(variable) ? VarKind::state : variable.kind();
}

}  // namespace pullback
