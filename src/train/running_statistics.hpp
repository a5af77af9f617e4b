// Keeping the running statistics of batch norms right when a batch is short, or their dtype narrow.
#pragma once

#include <string_view>

#include "pullback/graph.hpp"

namespace pullback {

/// The int64 state that holds the rows of a full batch. Each run stores its own rows there, so a
/// batch is short if it has fewer than the one before, unless the state is set in between.
inline constexpr std::string_view full_rows_name = "optimizer/full_rows";

/// The graph of a loss, which is its only output, with batch norms that weigh a short batch by its
/// rows, and keep masters of half-precision statistics. It shares its stored values with `graph`.
Graph with_careful_statistics(Graph graph);

/// Throws if batches of one row leave a batch norm with one value per channel.
void require_variance_in_one_row(Var loss, const std::vector<Var>& inputs);

}  // namespace pullback
