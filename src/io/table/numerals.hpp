// Numbers as spreadsheets and programs of any country write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace pullback::io {

struct CellNumber {
  /// Infinite if it is beyond float64.
  double value;
  /// The same exactly, if it is an integer that int64 holds.
  std::optional<std::int64_t> whole;
};

/// The number in a cell whose decimal mark is `mark`, '.' or ','. The other mark, a space or an
/// apostrophe may group thousands. NaN and infinity are no numbers.
std::optional<CellNumber> read_numeral(std::string_view cell, char mark);

/// Whether it is a number with either mark.
bool is_numeral(std::string_view cell);

}  // namespace pullback::io
