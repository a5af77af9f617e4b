#include "io/table/csv_text.hpp"

#include <csv.h>

#include <algorithm>

namespace pullback::io {
namespace {

// Digits may start a date as well. Earlier apostrophes are looked past, so that they survive.
bool needs_guard(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("' "), text.size()));
  return text.substr(0, 1).find_first_of("=+-@\t\r\n.0123456789") == 0;
}

}  // namespace

std::string text_cell(std::string_view text) {
  std::string guarded = (needs_guard(text) ? "'" : "") + std::string(text);
  if (guarded.find_first_of(",;|\"\t\r\n") == std::string::npos) return guarded;
  std::string quoted(csv_write(nullptr, 0, guarded.data(), guarded.size()), '\0');
  csv_write(quoted.data(), quoted.size(), guarded.data(), guarded.size());
  return quoted;
}

std::string_view unguarded(std::string_view cell) {
  return cell.starts_with('\'') && needs_guard(cell) ? cell.substr(1) : cell;
}

}  // namespace pullback::io
