// Moving blocks of space into the channels or the batch. Each move splits axes, permutes them and
// merges them again; its inverse does the same backwards.
#pragma once

#include "pullback/op_def.hpp"
#include "pullback/ops/shape.hpp"

namespace pullback::ops {

struct BlockMove {
  Shape space;
  /// `space` with each spatial axis split in two: which block, and the place within it.
  Shape split;
  Ints perm;
  Shape merged;

  Var from_space(Var x) const;
  Var to_space(Var x) const;
};

std::vector<AttrSpec> depth_schema();
Attrs depth_attrs(const SpaceToDepthOptions& options);

/// The move between space and channels, for a node whose input is on the side that is named.
BlockMove depth_move(const Node& op, bool input_is_space);

/// The same between space and the batch, for a tensor of this shape.
BlockMove batch_move(const Node& op, const Shape& shape, bool shape_is_space);

/// The axes of which the attribute `block` speaks. Checks it.
Ints block_axes(const Node& op);

}  // namespace pullback::ops
