#pragma once

#include <hwy/targets.h>

#include <cstdint>

#include "support/catch.hpp"

namespace pullback::testing {

/// Calls `body` once for each SIMD target of this processor. Kernels that are planned inside it
/// are those of that target.
template <class Body>
void for_each_simd_target(const Body& body) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    INFO("SIMD target " << hwy::TargetName(target));
    body();
  }
}

}  // namespace pullback::testing
