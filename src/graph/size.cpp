#include "graph/size.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace pullback {

detail::GraphSize checked_size(const GraphData& graph, std::size_t results) {
  const std::size_t last = graph.nodes.size() - 1;
  detail::GraphSize size = last == 0 ? detail::GraphSize() : graph.nodes[last - 1].size_so_far;
  size.nodes += static_cast<std::int64_t>(results);
  // A body that several nodes share counts for each, since each plans it again.
  for (const Attr& attr : graph.nodes[last].attrs) {
    const auto* body = std::get_if<Subgraph>(&attr.value());
    if (body == nullptr || *body == nullptr) continue;
    auto& nodes = Access::data(**body).nodes;
    const detail::GraphSize inner =
        nodes.size() == 0 ? detail::GraphSize() : nodes.back().size_so_far;
    size.nodes += inner.nodes;
    size.nesting = std::max(size.nesting, inner.nesting + 1);
  }
  check_nodes(size.nodes);
  check_nesting(size.nesting);
  return size;
}

}  // namespace pullback
