// What Pullback throws.
#pragma once

#include <stdexcept>

namespace pullback {

/// Every failure. The message says where, what, with which values and, if it can, what would work.
/// A call that throws leaves its graph and its interpreter as they were.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace pullback
