// Which parts of a loop's state take part in its gradient. A part that does not must get no
// cotangent at all, since a zero one becomes NaN where it meets an infinite slope.
#pragma once

#include <vector>

#include "pullback/graph.hpp"

namespace pullback::ops {

/// Of a loop's body, whose first `carries` results are its next arguments: the arguments that a
/// gradient may reach from the marked results, over any number of trips.
std::vector<bool> reached_from_results(const Graph& body, std::size_t carries,
                                       std::vector<bool> results);

/// Likewise, the arguments that may change with the marked ones.
std::vector<bool> varied_with_arguments(const Graph& body, std::size_t carries,
                                        std::vector<bool> arguments);

}  // namespace pullback::ops
