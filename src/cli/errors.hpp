// The two ways in which a command ends badly.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string_view>

#include "pullback/error.hpp"

namespace pullback::cli {

/// The arguments are wrong, whatever the files hold.
class WrongCall : public std::runtime_error {
 public:
  template <class... Args>
  explicit WrongCall(fmt::format_string<Args...> format, Args&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Args>(arguments)...)) {}
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... arguments) {
  throw Error(fmt::format(format, std::forward<Args>(arguments)...));
}

/// Runs `body`. What the library refuses there is a wrong call.
template <class Body>
decltype(auto) as_called(const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    throw WrongCall("{}", error.what());
  }
}

/// Runs `body`, and names `file` in any Error that it throws.
template <class Body>
decltype(auto) about(std::string_view file, const Body& body) {
  try {
    return body();
  } catch (const LimitError& error) {
    throw LimitError(error.limit(), fmt::format("{}: {}", file, error.what()));
  } catch (const Error& error) {
    fail("{}: {}", file, error.what());
  }
}

}  // namespace pullback::cli
