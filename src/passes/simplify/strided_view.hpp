// Where a variable's elements lie in the tensor from which reshapes, permutes, slices, broadcasts
// and concatenations take them, so that a kernel can read them there.
#pragma once

#include "pullback/graph.hpp"

namespace pullback::ops {

struct Stride {
  std::int64_t extent, stride;
  bool operator==(const Stride&) const = default;
};

/// Nested loops, outermost first. None has the extent 1, and no two neighbours could be one.
using Strides = std::vector<Stride>;

struct StridedView {
  Var base;
  std::int64_t offset = 0;
  /// An axis that a reshape has made of several may take several loops.
  std::vector<Strides> axes;
};

/// For a variable of known shape that is not empty: its own elements, or their earliest source.
StridedView dense_view_of(Var x);
StridedView trace_view(Var x);

/// The view broadcast to a shape.
StridedView broadcast_view_to(StridedView view, const Ints& shape);

/// The same positions in as few loops as possible.
Strides merged(const Strides& loops);

/// The loops of the first `axes` axes, one after the other.
Strides loops_of(const StridedView& view, std::size_t axes);

}  // namespace pullback::ops
