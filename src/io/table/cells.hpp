// Delimited text, cut into rows of cells.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pullback::io {

/// Cells lose their quotes and the spaces around them. Blank rows are left out.
class Cells {
 public:
  /// With a space as the delimiter, several are one.
  Cells(std::string_view text, char delimiter);

  std::size_t rows() const { return rows_.size(); }
  /// How many cells a row has, and how many up to its last one that is not empty.
  std::size_t count(std::size_t row) const { return rows_[row].count; }
  std::size_t length(std::size_t row) const { return rows_[row].length; }
  /// The row's number in a spreadsheet, which counts from 1 and has the blank rows too.
  std::int64_t number(std::size_t row) const { return rows_[row].number; }
  /// Empty beyond the row's end.
  std::string_view at(std::size_t row, std::size_t column) const;

  /// The length that most of the first rows have.
  std::size_t usual_length() const;
  /// Throws if the text has ended inside quotes.
  void require_closed_quotes() const;

 private:
  struct Row {
    std::size_t first = 0, count = 0, length = 0;
    std::int64_t number = 1;
  };

  void add_cell(std::string_view cell);
  void end_row(int terminator);

  bool joins_delimiters_;
  bool follows_return_ = false, has_open_quote_ = false;
  std::string text_;
  /// Where each cell starts in the text, and where the last one ends.
  std::vector<std::size_t> bounds_ = {0};
  std::vector<Row> rows_;
  Row current_;
};

}  // namespace pullback::io
