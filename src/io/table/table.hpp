// A table as people save it: where its header and its rows are, and what separates its cells.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/table/cells.hpp"

namespace pullback::io {

class Table {
 public:
  /// From UTF-8. A row near the top that has one of the `expected` names is the header.
  Table(std::string_view text, const std::vector<std::string>& expected);

  char delimiter() const { return delimiter_; }
  bool has_header() const { return has_header_; }
  /// Without a header they are "1", "2" and so on.
  const std::vector<std::string>& names() const { return names_; }
  /// Whether the first column is the index that pandas or R writes without a name.
  bool has_index() const;
  /// The column of that name, or else of that name in another letter case. Throws if there are two.
  std::optional<std::size_t> find(const std::string& name) const;

  /// The rows below the header, of which there is at least one.
  std::size_t rows() const { return cells_.rows() - first_; }
  std::string_view at(std::size_t row, std::size_t column) const {
    return cells_.at(first_ + row, column);
  }
  /// Throws, with the cell's row and column, that it is empty, or else that it `is_wrong`.
  [[noreturn]] void refuse(std::size_t row, std::size_t column, std::string_view is_wrong) const;

 private:
  void find_top(const std::set<std::string>& expected);
  bool looks_like_header(std::size_t row) const;
  bool recurs(std::size_t row, std::size_t column) const;
  void name_columns();
  void require_even_rows() const;

  char delimiter_;
  Cells cells_;
  bool has_header_ = false;
  std::size_t first_ = 0;
  std::vector<std::string> names_;
  /// By their names in lower case.
  std::multimap<std::string, std::size_t> columns_;
};

}  // namespace pullback::io
