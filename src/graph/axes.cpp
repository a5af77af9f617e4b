#include "graph/axes.hpp"

#include <numeric>

#include "graph/format.hpp"

namespace pullback {

std::int64_t normalize_axis(std::int64_t axis, Var x, std::int64_t added) {
  const std::int64_t rank = x.rank() + added;
  if (rank == 0) fail("axis {} is out of range for {}, which has no axes.", axis, x);
  if (axis < -rank || axis >= rank) {
    fail("axis {} is out of range for {}. Use {} to {}.", axis, x, -rank, rank - 1);
  }
  return axis < 0 ? axis + rank : axis;
}

Ints normalize_axes(const Ints& axes, Var x, std::int64_t added) {
  Ints normalized;
  std::vector<bool> seen(x.rank() + added);
  for (const std::int64_t given : axes) {
    const std::int64_t axis = normalize_axis(given, x, added);
    if (seen[axis]) fail("{} names axis {} of {} twice.", axes, axis, x);
    seen[axis] = true;
    normalized.push_back(axis);
  }
  return normalized;
}

Ints all_axes(std::int64_t rank) {
  Ints axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace pullback
