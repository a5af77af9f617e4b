// Text that is safe to show.
#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "core/fail.hpp"

namespace pullback {
namespace {

struct Character {
  std::uint32_t code;
  std::size_t bytes;
};

// None unless the text starts with the shortest UTF-8 of a Unicode scalar value.
std::optional<Character> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return Character{lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  std::uint32_t code = lead & (0x7fU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if ((byte & 0xc0) != 0x80) return {};
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<std::uint32_t, 3> least = {0x80, 0x800, 0x10000};
  if (code < least[bytes - 2] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return {};
  return Character{code, bytes};
}

bool acts_on_display(std::uint32_t code) {
  const auto within = [&](std::uint32_t first, std::uint32_t last) {
    return first <= code && code <= last;
  };
  const bool is_control = code < 0x20 || within(0x7f, 0x9f) || within(0x2028, 0x2029);
  const bool sets_direction =
      code == 0x61c || within(0x200e, 0x200f) || within(0x202a, 0x202e) || within(0x2066, 0x2069);
  const bool is_refused_by_xml = within(0xfffe, 0xffff);
  return is_control || sets_direction || is_refused_by_xml;
}

}  // namespace

std::string printable(std::string_view text) try {
  std::string shown;
  while (!text.empty()) {
    const std::optional<Character> character = first_character(text);
    if (!character) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if (acts_on_display(character->code)) {
      shown += fmt::format("\\u{:04x}", character->code);
    } else {
      shown += text.substr(0, character->bytes);
    }
    text.remove_prefix(character ? character->bytes : 1);
  }
  return shown;
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
