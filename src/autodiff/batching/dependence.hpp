// Which values of a branch or a loop differ between the examples, before any of them is built.
#pragma once

#include <vector>

#include "pullback/graph.hpp"

namespace pullback::batching {

/// For each of some variables, whether it is mapped.
using Flags = std::vector<bool>;

/// Those of a body's results, from those of its arguments.
Flags mapped_results(const Graph& body, const Flags& arguments);

/// Those of a node's results, from those of its inputs. A loop's state is mapped from the start if
/// any trip may map it.
Flags mapped_results(const Node& node, const Flags& inputs);

/// Those of the results of a loop's body, from those of its arguments on the first trip.
Flags mapped_trip_results(const Node& node, Flags arguments, std::size_t carried);

}  // namespace pullback::batching
