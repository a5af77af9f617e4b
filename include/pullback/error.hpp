// What Pullback throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace pullback {

/// Every failure. The message says where, what, with which values and, if it can, what would work.
/// A call that throws leaves its graph and its interpreter as they were.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The members of `Limits`, what the system grants of memory and threads, and a `TimeLimit`.
enum class Limit : std::uint8_t { rank, nesting, nodes, memory, system, time };

/// The work would go past a limit. If that is `memory` or `system`, a smaller batch may succeed.
class LimitError : public Error {
 public:
  LimitError(Limit limit, const std::string& message) : Error(message), limit_(limit) {}
  /// The one that was in the way.
  Limit limit() const { return limit_; }

 private:
  Limit limit_;
};

/// The text with control characters and marks of direction spelled as `\u001b`, and bytes that are
/// not UTF-8 as `\xff`, so that a name from a file cannot act on the terminal that shows it. The
/// library's messages are so already.
std::string printable(std::string_view text);

}  // namespace pullback
#pragma GCC visibility pop
