// The gradient of a table that is only looked up is zero in all rows but those that were read.
#pragma once

#include <optional>

#include "pullback/graph.hpp"

namespace pullback {

/// Such a gradient in a size that follows the lookups.
struct TableRows {
  /// For each lookup, its row of the table, and the row of `sums` that has that row's gradient.
  Var rows, slots;
  /// The rows of the gradient that were read, each once, and then zeros.
  Var sums;
};

/// Whether the gradient is nothing but sums of the gradients of lookups along the first axis.
bool is_from_lookups(Var gradient);

/// For such a gradient, with the same bits in each row. Nothing if the whole costs as little.
std::optional<TableRows> table_rows(Var gradient);

}  // namespace pullback
