// Refusing a file by the sum of its parts.
#pragma once

#include "core/limits.hpp"

namespace pullback::io {

/// Adds up bytes that are not counted as in use, and throws once they would not fit.
class SizeTally {
 public:
  void add(std::size_t bytes) {
    // Neither term is beyond 2^63, so the sum does not wrap.
    total_ += bytes;
    check_memory(total_);
  }

 private:
  std::size_t total_ = 0;
};

}  // namespace pullback::io
