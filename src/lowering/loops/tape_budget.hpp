// How much a loop may record before it checkpoints itself.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "pullback/limits.hpp"

namespace pullback {

/// The bytes for one tape. Beyond the caches, reading a record back costs about as much as
/// computing it again. Under a limit on memory, a tape leaves most of what is free to the rest of
/// the plan.
inline std::size_t tape_budget() {
  constexpr std::int64_t most = 64 << 20;
  return std::clamp<std::int64_t>((limits().memory - memory_in_use()) / 4, 1, most);
}

}  // namespace pullback
