// What can be said of any op's results without a rule of its own.
#pragma once

#include "pullback/graph.hpp"
#include "sparse/facts.hpp"

namespace pullback::sparse {

inline bool holds_sets(Var variable) { return variable.exists() && is_floating(variable.dtype()); }

/// Each result depends on all of each input.
Facts dense_facts(IndexSets& all, const Node& node, const Facts& inputs);

/// The same within each place along the axes that the op only carries. Its shapes are numbers.
Facts along_carried_axes(IndexSets& all, const Node& node, const Facts& inputs);

}  // namespace pullback::sparse
