#include "cli/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace pullback::cli {
namespace {

struct Character {
  std::uint32_t code;
  std::size_t bytes;
};

// The UTF-8 character of two or three bytes that `text` starts with, or else its first byte.
Character first_character(std::string_view text) {
  const auto byte = [&](std::size_t i) -> std::uint32_t {
    return i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
  };
  const auto continues = [&](std::size_t i) { return byte(i) >> 6 == 2; };
  if (byte(0) >> 5 == 6 && continues(1)) return {(byte(0) & 31) << 6 | (byte(1) & 63), 2};
  if (byte(0) >> 4 == 14 && continues(1) && continues(2)) {
    return {(byte(0) & 15) << 12 | (byte(1) & 63) << 6 | (byte(2) & 63), 3};
  }
  return {byte(0), 1};
}

bool is_control(Character character) {
  const auto within = [&](std::uint32_t first, std::uint32_t last) {
    return first <= character.code && character.code <= last;
  };
  if (character.bytes == 1) return within(0, 0x1f) || character.code == 0x7f;
  // C1; line breaks and overrides of direction; isolates of direction.
  return within(0x80, 0x9f) || within(0x2028, 0x202e) || within(0x2066, 0x2069);
}

std::size_t code_points(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string plain(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const Character character = first_character(text);
    if (is_control(character)) {
      escaped += fmt::format("\\u{:04x}", character.code);
    } else {
      escaped += text.substr(0, character.bytes);
    }
    text.remove_prefix(character.bytes);
  }
  return escaped;
}

void note(std::string_view text) { fmt::print(stderr, "{}\n", plain(text)); }

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], code_points(plain(row[i])));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = plain(row[i]);
      line += cell + std::string(widths[i] - code_points(cell) + 2, ' ');
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string with_commas(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (std::int64_t at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::vector<std::string> describe(const Evaluation& evaluation) {
  std::vector<std::string> figures = {fmt::format("loss {:.4g}", evaluation.loss)};
  if (evaluation.accuracy) {
    figures.push_back(fmt::format("accuracy {:.1f}%", 100 * *evaluation.accuracy));
  }
  return figures;
}

}  // namespace pullback::cli
