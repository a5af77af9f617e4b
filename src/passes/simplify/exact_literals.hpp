// `range(n) * 0.1` is float32 for want of a reason to be anything else; such a variable is weak.
// Where one is cast to float64, it is computed again in float64, from the integers and the C++
// numbers that it came from. This happens only once a graph is final, so that until then a weak
// variable can be differentiated by, replaced and cut at like any other.
#pragma once

#include <optional>

#include "graph/copy.hpp"

namespace pullback {

/// A copy of the model with that done, in its bodies too; nothing if there is nothing to do.
std::optional<Graph> with_exact_literals(const Graph& graph, CopyOptions options = {});

}  // namespace pullback
