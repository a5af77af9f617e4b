#include "io/table/cells.hpp"

#include <csv.h>

#include <algorithm>
#include <map>
#include <memory>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace pullback::io {
namespace {

std::string_view without_spaces(std::string_view cell) {
  const auto is_visible_ascii = [](char c) { return c > ' ' && c <= '~'; };
  if (cell.empty() || (is_visible_ascii(cell.front()) && is_visible_ascii(cell.back())))
    return cell;
  for (std::size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view space : {" ", "\t", "\u00a0"}) {
      if (cell.starts_with(space)) cell.remove_prefix(space.size());
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
  return cell;
}

}  // namespace

Cells::Cells(std::string_view text, char delimiter) : joins_delimiters_(delimiter == ' ') {
  const std::size_t lines =
      1 + std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
  const std::size_t cells = lines + std::ranges::count(text, delimiter);
  check_memory(text.size() + cells * sizeof(std::size_t) + lines * sizeof(Row));
  text_.reserve(text.size());
  bounds_.reserve(cells + 1);
  rows_.reserve(lines);

  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> cleanup(&parser, csv_free);
  csv_set_delim(&parser, delimiter);
  // Its buffer grows by this much at a time, which must not take quadratic time for a long cell.
  csv_set_blk_size(&parser, text.size() / 16 + 128);
  const auto on_cell = [](void* cell, std::size_t size, void* self) {
    static_cast<Cells*>(self)->add_cell({static_cast<const char*>(cell), size});
  };
  const auto on_row = [](int end, void* self) { static_cast<Cells*>(self)->end_row(end); };
  if (csv_parse(&parser, text.data(), text.size(), on_cell, on_row, this) != text.size())
    throw std::bad_alloc();
  // Only now, since a quote inside a cell, as in 5" disk, is just a character.
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  has_open_quote_ = csv_fini(&parser, on_cell, on_row, this) != 0;
}

void Cells::add_cell(std::string_view cell) {
  cell = without_spaces(cell);
  if (joins_delimiters_ && (cell.empty() || (cell == "#" && current_.count == 0))) return;
  text_ += cell;
  bounds_.push_back(text_.size());
  ++current_.count;
  if (!cell.empty()) current_.length = current_.count;
}

void Cells::end_row(int terminator) {
  const bool is_second_half = follows_return_ && terminator == '\n' && current_.count == 0;
  follows_return_ = terminator == '\r';
  if (current_.length > 0) rows_.push_back(current_);
  current_ = {.first = bounds_.size() - 1, .number = current_.number + (is_second_half ? 0 : 1)};
}

std::string_view Cells::at(std::size_t row, std::size_t column) const {
  if (column >= count(row)) return {};
  const std::size_t cell = rows_[row].first + column;
  return std::string_view(text_).substr(bounds_[cell], bounds_[cell + 1] - bounds_[cell]);
}

std::size_t Cells::usual_length() const {
  std::map<std::size_t, int> votes;
  std::size_t usual = 0;
  // Of equally common lengths the later wins, as titles come first.
  for (std::size_t row = 0; row < std::min<std::size_t>(rows(), 100); ++row) {
    if (const int count = ++votes[length(row)]; count >= votes[usual]) usual = length(row);
  }
  return usual;
}

void Cells::require_closed_quotes() const {
  if (has_open_quote_) fail("row {} opens a quote that is never closed.", current_.number);
}

}  // namespace pullback::io
