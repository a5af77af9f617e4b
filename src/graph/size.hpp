// How large a graph is, as the limits count it.
#pragma once

#include "graph/data.hpp"

namespace pullback {

/// The size of the graph up to its last node, given that node's number of results. Throws a
/// LimitError if that is too large or too deep.
detail::GraphSize checked_size(const GraphData& graph, std::size_t results);

}  // namespace pullback
