// Putting the nodes of a file in an order in which they can be built.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace pullback::io {

/// The nodes' indices, each after all that it `needs`. Nodes that are in order stay as they are.
/// Throws for a cycle, with the `label` of each node on it.
std::vector<std::size_t> node_order(std::span<const std::vector<std::size_t>> needs,
                                    const std::function<std::string(std::size_t)>& label);

}  // namespace pullback::io
