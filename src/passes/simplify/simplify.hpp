// Simplification as a step towards differentiation.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// A simplified copy of what `outputs` need, with them as its outputs. It shares its stored values
/// with their graph. Patterns that are recognised here get their op's own gradient.
Graph simplify_before_differentiation(const std::vector<Var>& outputs);

}  // namespace pullback
