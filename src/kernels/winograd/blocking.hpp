// How the 36 matrix products of a pass are cut into blocks that stay in cache.
#pragma once

#include <cstdint>

#include "kernels/tiling/partition.hpp"
#include "kernels/winograd/operands.hpp"

namespace pullback::kernels::winograd {

/// A cell is a block of rows by a block of columns. Cells are numbered row by row.
struct Blocking {
  Partition rows, columns, depth;
  /// A shared operand is transformed once, beforehand. Otherwise a block is transformed just before
  /// each use, and never leaves the cache.
  bool share_left, share_right;
  /// The cells of each task.
  Partition cells;
  /// Ranges of the blocks of the depth, which are summed apart and then added in order.
  Partition sums;
  /// The estimated time, in cycles.
  double cost = 0;

  /// Whether each task has whole rows of cells.
  bool whole_rows() const { return cells.unit == columns.parts; }
  /// The cells in turn that one block of the left operand serves.
  std::int64_t left_uses() const { return whole_rows() && depth.parts == 1 ? columns.parts : 1; }
};

/// The blocking of least cost. It depends on the shape and the SIMD target alone.
Blocking choose_blocking(Pass pass, ProductShape shape);

}  // namespace pullback::kernels::winograd
