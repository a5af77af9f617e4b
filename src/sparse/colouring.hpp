// Where a matrix has elements, and which of its columns one product can give together.
#pragma once

#include <span>

#include "pullback/dim.hpp"

namespace pullback::sparse {

/// The columns of each row's elements.
struct Pattern {
  std::int64_t width = 0;
  Ints starts = {0};
  Ints columns = {};

  std::int64_t height() const { return std::ssize(starts) - 1; }
  std::span<const std::int64_t> row(std::int64_t i) const {
    return {columns.begin() + starts[i], columns.begin() + starts[i + 1]};
  }
  /// Makes a row of the columns that were added since the last one.
  void end_row() { starts.push_back(std::ssize(columns)); }
};

Pattern transposed(const Pattern& pattern);

struct Colouring {
  /// By column; -1 for an empty one.
  Ints colours;
  std::int64_t count = 0;
};

/// Gives each column the first colour that no other column in any of its rows has.
Colouring colour_columns(const Pattern& pattern);

/// Flags the rows that reverse mode should give, so that both modes together need few colours. A
/// few full rows then do not make forward mode take each column alone, nor the other way round.
std::vector<bool> rows_for_reverse_mode(const Pattern& pattern);

}  // namespace pullback::sparse
