// Frozen variables are constants that remember what they were.
#pragma once

#include "graph/data.hpp"
#include "graph/notes.hpp"

namespace pullback {

/// The kind, or that from before the variable was frozen. Files list it under this one.
inline VarKind kind_when_thawed(Var variable) {
  return variable.kind() == VarKind::constant ? Access::data(variable).thawed : variable.kind();
}

inline bool is_frozen(Var variable) { return kind_when_thawed(variable) != variable.kind(); }

/// Whether its value may be built into a graph: it is a constant that cannot be unfrozen as it was,
/// nor fed. Plans take all constants as fixed.
inline bool is_fixed(Var variable) {
  return kind_when_thawed(variable) == VarKind::constant && !notes_of(variable).is_optional_input;
}

/// Makes a stored variable a constant like one that never was anything else.
inline void make_constant(Var variable) {
  variable.graph().freeze(variable);
  Access::data(variable).thawed = VarKind::constant;
}

}  // namespace pullback
