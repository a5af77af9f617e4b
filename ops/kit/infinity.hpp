// The bound of masks, limits and empty reductions.
#pragma once

#include <limits>

namespace pullback::ops {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace pullback::ops
