#include "core/float_mode.hpp"

namespace pullback {
namespace {

thread_local int open_float_modes = 0;

}  // namespace

DefaultFloatMode::DefaultFloatMode() {
  if (open_float_modes++ > 0) return;
  std::fegetenv(&outer_);
  std::fesetenv(FE_DFL_ENV);
}

DefaultFloatMode::~DefaultFloatMode() {
  if (--open_float_modes == 0) std::fesetenv(&outer_);
}

}  // namespace pullback
