// What Pullback throws.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace [[gnu::visibility("default")]] pullback {

/// Every failure. The message says where, what, with which values and, if it can, what would work.
/// A call that throws leaves its graph and its interpreter as they were.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The work would go past one of the `Limits`, or memory has run out. A smaller batch may succeed.
class LimitError : public Error {
 public:
  using Error::Error;
};

/// The text with control characters and marks of direction spelled as `\u001b`, and bytes that are
/// not UTF-8 as `\xff`, so that a name from a file cannot act on the terminal that shows it. The
/// library's messages are so already.
std::string printable(std::string_view text);

}  // namespace pullback
