#include "io/table/table.hpp"

#include <utf8.h>

#include <algorithm>
#include <locale>

#include "core/fail.hpp"
#include "io/table/csv_text.hpp"
#include "io/table/numerals.hpp"

namespace pullback::io {
namespace {

constexpr std::size_t top_rows = 100;

std::string_view checked_text(std::string_view text) {
  const auto invalid =
      std::min(utf8::find_invalid(text.begin(), text.end()), std::ranges::find(text, '\0'));
  if (invalid != text.end()) {
    fail("line {} is not UTF-8 text. Save the table as \"CSV UTF-8\".",
         1 + std::count(text.begin(), invalid, '\n'));
  }
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::string_view first_lines(std::string_view text) {
  std::size_t end = 0;
  for (std::size_t line = 0; line < 2 * top_rows && end < text.size(); ++line)
    end = std::min(text.find_first_of("\r\n", end), text.size() - 1) + 1;
  return text.substr(0, end);
}

// The characters that lie in numbers.
std::size_t numeric_size(const Cells& cells, std::size_t row) {
  std::size_t size = 0;
  for (std::size_t column = 0; column < cells.length(row); ++column)
    size += is_numeral(cells.at(row, column)) ? cells.at(row, column).size() : 0;
  return size;
}

// The one that finds the most digits in numbers. A comma comes after the others, since it may be a
// decimal mark. Spaces count only where nothing else separates cells, and all of those are numbers.
char choose_delimiter(std::string_view text) {
  std::optional<std::pair<char, std::size_t>> best;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    const Cells cells(first_lines(text), delimiter);
    if (cells.usual_length() < 2) continue;
    std::size_t score = 0;
    for (std::size_t row = 0; row < cells.rows(); ++row) score += numeric_size(cells, row);
    for (std::size_t i = 0; delimiter == ' ' && i < cells.usual_length(); ++i) {
      if (best || !is_numeral(cells.at(cells.rows() - 1, i))) return best ? best->first : ',';
    }
    if (!best || score > best->second) best = {delimiter, score};
  }
  return best ? best->first : ',';
}

std::string folded(std::string name) {
  for (char& c : name) c = std::tolower(c, std::locale::classic());
  return name;
}

// numpy.savetxt makes its header a comment.
std::string column_name(const Cells& cells, std::size_t row, std::size_t column) {
  const std::string_view cell = unguarded(cells.at(row, column));
  return std::string(column == 0 && cell.starts_with("# ") ? cell.substr(2) : cell);
}

}  // namespace

Table::Table(std::string_view text, const std::vector<std::string>& expected)
    : delimiter_(choose_delimiter(text = checked_text(text))), cells_(text, delimiter_) {
  std::set<std::string> words;
  for (const std::string& name : expected) {
    if (!name.empty() && !is_numeral(name)) words.insert(folded(name));
  }
  find_top(words);
  // One name above "1,5" or "1 500" makes those one column.
  if (!has_header_ && first_ > 0 && cells_.count(first_ - 1) == 1 &&
      is_numeral(fmt::format("{}{}{}", at(0, 0), delimiter_, at(0, 1))) &&
      cells_.count(first_) == 2) {
    cells_ = Cells(text, delimiter_ = ';');
    find_top(words);
  }
  if (rows() == 0) fail("the table has a header, but no rows.");
  name_columns();
  require_even_rows();
}

// Rows with fewer cells than most are titles.
void Table::find_top(const std::set<std::string>& expected) {
  cells_.require_closed_quotes();
  if (cells_.rows() == 0) fail("the table is empty.");
  const std::size_t width = cells_.usual_length();
  std::optional<std::size_t> top;
  for (std::size_t row = 0; row < std::min(cells_.rows(), top_rows); ++row) {
    if (cells_.length(row) < width || cells_.at(row, 0).starts_with("sep=")) continue;
    for (std::size_t column = 0; column < cells_.length(row); ++column) {
      has_header_ = expected.contains(folded(column_name(cells_, row, column)));
      first_ = row + 1;
      if (has_header_) return;
    }
    // So is a text that stands apart from a header below it.
    const bool stands_apart = row + 2 < cells_.rows() &&
                              cells_.number(row + 1) > cells_.number(row) + 1 &&
                              cells_.number(row + 2) == cells_.number(row + 1) + 1 &&
                              numeric_size(cells_, row) + numeric_size(cells_, row + 1) == 0;
    if (!top && !(stands_apart && looks_like_header(row + 1))) top = row;
  }
  if (!top) fail("the table is empty.");
  has_header_ = looks_like_header(*top);
  first_ = *top + (has_header_ ? 1 : 0);
}

bool Table::recurs(std::size_t row, std::size_t column) const {
  for (std::size_t later = row + 1; later < cells_.rows(); ++later) {
    if (cells_.at(later, column) == cells_.at(row, column)) return true;
  }
  return false;
}

// Text is a name, unless it comes again further down, as a label does.
bool Table::looks_like_header(std::size_t row) const {
  const auto below = [&](std::size_t column) {
    return row + 1 < cells_.rows() ? cells_.at(row + 1, column) : "";
  };
  if (cells_.at(row, 0).empty() && below(0) == "0") return true;
  std::optional<std::string_view> name, number;
  bool counts_columns = cells_.length(row) > 1;
  for (std::size_t column = 0; column < cells_.length(row); ++column) {
    const std::string_view cell = cells_.at(row, column);
    counts_columns = counts_columns && cell == std::to_string(column) &&
                     below(column).find_first_of(".,") != std::string_view::npos;
    if (is_numeral(cell)) {
      number = cell;
    } else if (!name && !cell.empty() && !recurs(row, column)) {
      name = cell;
    }
  }
  if (name && number) {
    fail(
        "row {} may be the header or data, since it has both \"{}\" and the number {}. If it is "
        "the "
        "header, choose a column by its name. If not, add a header.",
        cells_.number(row), *name, *number);
  }
  if (counts_columns) {
    fail("row {} may be data, or the numbers of the columns. Give the columns names.",
         cells_.number(row));
  }
  return name.has_value();
}

void Table::name_columns() {
  const std::size_t top = has_header_ ? first_ - 1 : first_;
  for (std::size_t row = 0; row < top; ++row) {
    const std::string_view start = cells_.at(row, 0);
    if (start.starts_with('#') || (!is_numeral(start) && (has_header_ || cells_.length(row) == 1)))
      continue;
    fail("row {} has {} of the {} cells of the rows below it.", cells_.number(row),
         cells_.length(row), cells_.length(top));
  }
  for (std::size_t column = 0; column < cells_.length(top); ++column) {
    names_.push_back(has_header_ ? column_name(cells_, top, column) : std::to_string(column + 1));
    columns_.emplace(folded(names_.back()), column);
  }
}

void Table::require_even_rows() const {
  for (std::size_t row = first_; row < cells_.rows(); ++row) {
    const bool is_short = cells_.count(row) < names_.size();
    if (!is_short && cells_.length(row) <= names_.size()) continue;
    fail("row {} has {} cells, but the table has {} columns.{}", cells_.number(row),
         is_short ? cells_.count(row) : cells_.length(row), names_.size(),
         is_short ? fmt::format(" Column \"{}\" is missing.", names_[cells_.count(row)]) : "");
  }
}

bool Table::has_index() const {
  return names_.size() > 1 && (names_[0].empty() || same_word(names_[0], "Unnamed: 0"));
}

std::optional<std::size_t> Table::find(const std::string& name) const {
  std::vector<std::size_t> exact, alike;
  for (auto [at, end] =
           columns_.equal_range(folded(name.starts_with("# ") ? name.substr(2) : name));
       at != end; ++at)
    (names_[at->second] == name ? exact : alike).push_back(at->second);
  const std::vector<std::size_t>& found = exact.empty() ? alike : exact;
  if (found.size() > 1)
    fail("columns {} and {} are both named \"{}\". Rename one.", found[0] + 1, found[1] + 1, name);
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

void Table::refuse(std::size_t row, std::size_t column, std::string_view is_wrong) const {
  const std::string_view cell = at(row, column);
  const bool is_named = has_header_ && !names_[column].empty();
  fail("row {}, column {}: {}", cells_.number(first_ + row),
       is_named ? fmt::format("\"{}\"", names_[column]) : std::to_string(column + 1),
       cell.empty() ? "the cell is empty."
                    : fmt::format("\"{}{}\" {}", cell.substr(0, 60), cell.size() > 60 ? "..." : "",
                                  is_wrong));
}

}  // namespace pullback::io
