// Inputs that a model takes as class numbers or as rows of a table.
#pragma once

#include <optional>
#include <vector>

#include "pullback/graph.hpp"
#include "train/data/dataset.hpp"

namespace pullback {

/// The values that an op accepts in an input.
struct IndexRange {
  Var input;
  bool is_label;
  /// The number of classes or rows. A row may also be counted from the end.
  std::int64_t count;
  std::optional<std::int64_t> ignored;

  /// Throws, with the row, if the values hold another. They must be whole numbers.
  void require(const Tensor& values, RowNumbers numbers) const;
};

/// Those that can be read off the nodes that `loss` needs.
std::vector<IndexRange> index_ranges(Var loss);

}  // namespace pullback
