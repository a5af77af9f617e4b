// How a matrix product is divided: into tasks for the threads, and those into blocks for the
// caches.
#pragma once

#include <cstdint>

#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {

/// What the division depends on.
struct GemmProblem {
  std::int64_t batch;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  std::int64_t element_size;
  std::int64_t tile_rows;
  std::int64_t tile_columns;
  std::int64_t panel_width;
  /// The distance between the columns of a if its rows are adjacent, else 0.
  std::int64_t transposed_a_stride;
  /// The distance between the rows of b if its columns are adjacent, else 0.
  std::int64_t plain_b_stride;
  /// The rows of a and the columns of b are vectors of adjacent elements.
  bool adjacent_depth;
  bool packed_b;
};

enum class PanelSource : std::uint8_t {
  packed_before,
  packed_by_block,
  in_place,
  /// With very few rows, dot products take less time than packing b would.
  none,
};

/// Whatever orders a sum, which is `source`, `depth` and `block_depth`, follows from the problem
/// alone. The rest also suits the number of threads.
struct GemmBlocking {
  PanelSource source;
  /// Tasks that share a part of c, but not of the depth, write partial sums.
  Partition depth;
  std::int64_t block_depth;
  std::int64_t block_columns;
  /// The rows of a that are packed at a time, or 0 if it is read in place.
  std::int64_t packed_rows;
  Partition rows;
  Partition columns;
  /// Small tasks go to a thread that many at a time.
  std::int64_t grain;

  std::int64_t tasks_per_matrix() const { return rows.parts * columns.parts * depth.parts; }
};

/// Cuts of the depth keep whole cache lines together.
constexpr std::int64_t gemm_depth_unit = 16;

/// For a product that is not empty, except perhaps in depth.
GemmBlocking choose_blocking(const GemmProblem& problem, int threads);

}  // namespace pullback::kernels
