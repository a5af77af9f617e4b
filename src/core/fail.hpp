// Throwing errors with formatted messages.
#pragma once

#include <fmt/format.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "pullback/error.hpp"

namespace pullback {

[[noreturn]] void throw_line(std::string_view message);

/// Throws an Error of one `printable` line.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... arguments) {
  throw_line(fmt::format(format, std::forward<Args>(arguments)...));
}

/// In the handler of a public call: lack of memory becomes a LimitError, and any other exception
/// goes on as it is.
[[noreturn]] void rethrow_to_user();

/// The same, but an Error or a LimitError gets text around its message.
[[noreturn]] void rethrow_between(std::string_view before, std::string_view after = {});

/// Runs `body`, and puts `place()` and a colon before the message of any Error that it throws.
template <class Place, class Body>
decltype(auto) with_context(const Place& place, const Body& body) {
  try {
    return body();
  } catch (const std::exception&) {
    rethrow_between(fmt::format("{}: ", place()));
  }
}

/// The name at an enumerator's position. A user's cast can make a value that has none.
template <class Enum>
std::string_view enumerator_name(Enum value, std::span<const std::string_view> names,
                                 std::string_view enumeration) {
  const auto position = static_cast<std::size_t>(value);
  if (position >= names.size()) fail("{} is no value of {}.", position, enumeration);
  return names[position];
}

/// "a", "a or b", "a, b or c"; `conjunction` is the word before the last item.
std::string list_in_words(std::span<const std::string> items, std::string_view conjunction = "or");

/// A sentence to append to a message about the unknown name `given`, with a leading space: the
/// nearest of `known` if one is near, else all of them if they are few, else nothing.
std::string suggest(std::string_view given, std::span<const std::string> known);

/// Whether two ASCII words differ in letter case at most.
bool same_word(std::string_view a, std::string_view b);

}  // namespace pullback
