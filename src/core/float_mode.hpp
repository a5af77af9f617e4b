// Keeps the host's floating-point settings and our arithmetic apart.
#pragma once

#include <cfenv>

namespace pullback {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing, as the pool's
/// workers do. Then the thread gets its own mode and exception flags back. Inner ones cost nothing.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  ~DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  std::fenv_t outer_;
};

}  // namespace pullback
