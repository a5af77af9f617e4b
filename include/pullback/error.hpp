// What Pullback throws.
#pragma once

#include <stdexcept>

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

}  // namespace pullback
