#include "sparse/colouring.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace pullback::sparse {

Pattern transposed(const Pattern& pattern) {
  Pattern other{pattern.height(), Ints(pattern.width + 1), Ints(pattern.columns.size())};
  for (const std::int64_t column : pattern.columns) ++other.starts[column + 1];
  std::partial_sum(other.starts.begin(), other.starts.end(), other.starts.begin());
  Ints next = other.starts;
  for (std::int64_t i = 0; i < pattern.height(); ++i) {
    for (const std::int64_t column : pattern.row(i)) other.columns[next[column]++] = i;
  }
  return other;
}

// Each round hands out 64 colours, with one word per row for those that it has.
Colouring colour_columns(const Pattern& pattern) {
  constexpr int round = 64;
  const Pattern rows_of = transposed(pattern);
  Colouring result{Ints(pattern.width, -1)};
  Ints open;
  for (std::int64_t column = 0; column < pattern.width; ++column) {
    if (!rows_of.row(column).empty()) open.push_back(column);
  }
  for (std::int64_t first = 0; !open.empty(); first += round) {
    std::vector<std::uint64_t> taken(pattern.height());
    for (const std::int64_t column : open) {
      std::uint64_t forbidden = 0;
      for (const std::int64_t i : rows_of.row(column)) forbidden |= taken[i];
      const int colour = std::countr_one(forbidden);
      if (colour == round) continue;
      for (const std::int64_t i : rows_of.row(column)) taken[i] |= std::uint64_t{1} << colour;
      result.colours[column] = first + colour;
      result.count = std::max(result.count, first + colour + 1);
    }
    std::erase_if(open, [&](std::int64_t column) { return result.colours[column] >= 0; });
  }
  return result;
}

// Forward mode needs at least as many colours as its longest row has elements, and reverse mode as
// many as its longest column. So the longest rows move over, for as long as that pays.
std::vector<bool> rows_for_reverse_mode(const Pattern& pattern) {
  constexpr double reverse_cost = 1.5;
  Ints order(pattern.height());
  std::iota(order.begin(), order.end(), 0);
  const auto length = [&](std::int64_t i) { return std::ssize(pattern.row(i)); };
  std::ranges::stable_sort(order, std::greater(), length);
  Ints column_lengths(pattern.width);
  std::int64_t longest_column = 0, best = 0;
  double least = order.empty() ? 0 : static_cast<double>(length(order[0]));
  for (std::int64_t moved = 1; moved <= pattern.height(); ++moved) {
    for (const std::int64_t column : pattern.row(order[moved - 1]))
      longest_column = std::max(longest_column, ++column_lengths[column]);
    const std::int64_t longest_row = moved < pattern.height() ? length(order[moved]) : 0;
    const double cost =
        static_cast<double>(longest_row) + reverse_cost * static_cast<double>(longest_column);
    if (cost >= least) continue;
    least = cost;
    best = moved;
  }
  std::vector<bool> is_moved(pattern.height());
  for (const std::int64_t i : std::span(order).first(best)) is_moved[i] = true;
  return is_moved;
}

}  // namespace pullback::sparse
