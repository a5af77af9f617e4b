// The one place where axes are normalised and checked.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

/// An axis of x, counted from the front. `added` is for an axis of a result with that many more.
std::int64_t normalize_axis(std::int64_t axis, Var x, std::int64_t added = 0);

/// The same for a list, which must not name an axis twice. The order is kept.
Ints normalize_axes(const Ints& axes, Var x, std::int64_t added = 0);

/// 0, 1, ..., rank - 1.
Ints all_axes(std::int64_t rank);

}  // namespace pullback
