// Text that is safe to show.
#include <utf8.h>

#include <cstdint>

#include "core/fail.hpp"

namespace pullback {
namespace {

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
  for (auto at = text.begin(); at != text.end();) {
    for (const auto invalid = utf8::find_invalid(at, text.end()); at != invalid;) {
      const auto start = at;
      const std::uint32_t code = utf8::unchecked::next(at);
      shown += acts_on_display(code) ? fmt::format("\\u{:04x}", code) : std::string(start, at);
    }
    if (at != text.end()) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(*at++));
  }
  return shown;
} catch (...) {
  rethrow_to_user();
}

}  // namespace pullback
