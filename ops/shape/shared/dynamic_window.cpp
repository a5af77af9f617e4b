#include "ops/shape/shared/dynamic_window.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "kernels/movement/strided_copy.hpp"
#include "ops/kit/copying.hpp"
#include "ops/kit/op.hpp"
#include "pullback/ops/indexing.hpp"
#include "pullback/ops/logic.hpp"

namespace pullback::ops {

Ints window_axes(const Node& op, Var starts, std::int64_t count) {
  check_rank(count);
  Ints axes = normalize_axes(op.has("axes") ? op.integers("axes") : all_axes(count), op.input());
  if (starts.rank() > 1 || differ(element_count(starts.shape()), axes.size())) {
    fail("starts is {}, but needs one entry for each of the axes {}.", starts, axes);
  }
  return axes;
}

void require_window_fits(Var x, const Shape& window) {
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (is_less(x.dim(axis), window[axis]) == Truth::yes) {
      fail("a window of shape {} does not fit in {}.", window, x);
    }
  }
}

Var window_positions(Var x, Var starts, const Shape& window, const Ints& axes) {
  Graph& graph = x.graph();
  Var positions = full(graph, int64, Shape(x.rank(), 1), 0);
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const Var extent = from_dim(graph, x.dim(axis));
    Var places = along_axis(range(graph, window[axis]), axis, x.rank());
    if (const auto found = std::ranges::find(axes, axis); found != axes.end()) {
      const Var given = narrow(reshape(starts, {axes.size()}), 0, found - axes.begin(), 1);
      const Var start = where((given < 0) & (given >= -extent), given + extent, given);
      // It refuses a start from which the window leaves x.
      places = places + ravel_index(start, {x.dim(axis) - window[axis] + 1});
    }
    positions = positions * extent + places;
  }
  return positions;
}

std::function<std::int64_t(const std::int64_t* starts)> window_offset(Var x, const Ints& window,
                                                                      const Ints& axes) {
  const Ints shape = to_ints(x.shape());
  return [=, strides = kernels::dense_view(shape).strides,
          size = static_cast<std::int64_t>(size_of(x.dtype()))](const std::int64_t* starts) {
    std::int64_t offset = 0;
    for (const std::int64_t axis : axes) {
      const std::int64_t given = *starts++;
      const std::int64_t start = given < 0 ? given + shape[axis] : given;
      if (start < 0 || start > shape[axis] - window[axis]) {
        fail("a window of {} from {} on leaves axis {}, of extent {}. Start at 0 to {}.",
             window[axis], given, axis, shape[axis], shape[axis] - window[axis]);
      }
      offset += start * strides[axis];
    }
    return offset * size;
  };
}

}  // namespace pullback::ops
