#include "io/table/numerals.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

namespace pullback::io {
namespace {

// Copies a numeral piece by piece into the spelling of from_chars.
struct NumeralScanner {
  bool take(std::string_view token) {
    if (!rest.starts_with(token)) return false;
    rest.remove_prefix(token.size());
    return true;
  }

  std::size_t digits() {
    const std::size_t count =
        std::ranges::find_if(rest, [](char c) { return c < '0' || c > '9'; }) - rest.begin();
    plain += rest.substr(0, count);
    rest.remove_prefix(count);
    return count;
  }

  bool is_negative() {
    if (!take("-") && !take("\u2212")) return take("+"), false;
    plain += '-';
    return true;
  }

  // Whether any groups that follow are well formed.
  bool groups(char mark) {
    for (const std::string_view gap :
         {mark == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2019"}) {
      if (!rest.starts_with(gap)) continue;
      while (take(gap)) {
        if (digits() != 3) return false;
      }
      break;
    }
    return true;
  }

  std::string_view rest;
  std::string plain = {};
};

CellNumber with_whole(double value) {
  const bool is_whole = std::abs(value) < 0x1p53 && value == std::trunc(value);
  return {value, is_whole ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt};
}

}  // namespace

std::optional<CellNumber> read_numeral(std::string_view cell, char mark) {
  // Most cells are in that spelling already.
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (mark == '.' && error == std::errc() && end == cell.data() + cell.size() &&
      std::abs(value) < 0x1p53)
    return with_whole(value);

  NumeralScanner scanner{cell};
  std::string& plain = scanner.plain;
  scanner.is_negative();
  const bool starts_with_zero = scanner.rest.starts_with('0');
  const std::size_t leading = scanner.digits();
  if (leading >= 1 && leading <= 3 && !starts_with_zero && !scanner.groups(mark)) return {};
  const std::size_t whole_length = plain.size();
  std::size_t decimals = 0;
  if (scanner.take({&mark, 1})) {
    plain += '.';
    decimals = scanner.digits();
    if (decimals == 0 && mark == ',') return {};
  }
  if (leading + decimals == 0) return {};
  // Fortran writes 1.5D+03.
  const bool has_exponent = scanner.take("e") || scanner.take("E") ||
                            (decimals > 0 && (scanner.take("D") || scanner.take("d")));
  bool shrinks = starts_with_zero;
  if (has_exponent) {
    plain += 'e';
    shrinks = scanner.is_negative();
    if (scanner.digits() == 0) return {};
  }
  if (!scanner.rest.empty()) return {};

  value = shrinks ? 0 : std::numeric_limits<double>::infinity();  // for what is out of range
  std::from_chars(plain.data(), plain.data() + plain.size(), value);
  std::int64_t whole = 0;
  if (plain.find_first_not_of(".0", whole_length) == std::string::npos &&
      std::from_chars(plain.data(), plain.data() + whole_length, whole).ec == std::errc())
    return CellNumber{value, whole};
  return with_whole(value);
}

bool is_numeral(std::string_view cell) {
  return read_numeral(cell, '.') || read_numeral(cell, ',');
}

}  // namespace pullback::io
