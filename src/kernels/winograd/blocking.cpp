// Costs are cycles of a core that does two vector multiply-adds in each. They were fitted to an
// AVX2 processor with 512 KB of L2 cache.
#include "kernels/winograd/blocking.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "kernels/gemm/tiles.hpp"
#include "kernels/winograd/transform.hpp"

namespace pullback::kernels::winograd {
namespace {

/// An element of a block takes this much in all its planes.
constexpr double element_bytes = plane_count * sizeof(float);
/// What of each cache the blocks can count on.
constexpr double l1_bytes = 12e3;
constexpr double l2_bytes = 400e3;
/// For shared operands and partial results, and for the blocks of each worker.
constexpr double most_shared_bytes = 8e6;
constexpr double most_own_bytes = 1.3e6;

double real(std::int64_t count) { return static_cast<double>(count); }

double block_bytes(const Partition& tiles, const Partition& channels) {
  return element_bytes * real(tiles.longest()) * real(channels.longest());
}

/// For the transform of a vector of the right operand.
double right_cycles(Pass pass) {
  if (pass == Pass::weight_gradient) return 260;
  return pass == Pass::forward ? 185 : 125;
}

double estimate(Pass pass, const Blocking& b, std::int64_t lanes) {
  const bool for_weights = pass == Pass::weight_gradient;
  const double rows = real(b.rows.extent), depth = real(b.depth.extent);
  const double columns = real(divide_up(b.columns.extent, lanes));
  const double left = block_bytes(b.rows, b.depth), right = block_bytes(b.depth, b.columns),
               sums = block_bytes(b.rows, b.columns);
  const double own = (b.share_left ? 0 : left) + (b.share_right ? 0 : right) + sums;
  const double shared = (b.share_left ? left * real(b.rows.parts * b.depth.parts) : 0) +
                        (b.share_right ? right * real(b.columns.parts * b.depth.parts) : 0) +
                        element_bytes / 4 * rows * real(b.columns.extent * (b.sums.parts - 1));
  if (own > most_own_bytes || shared > most_shared_bytes) {
    return std::numeric_limits<double>::infinity();
  }

  // Vectors that are transformed, and that the products read or write.
  const double left_vectors = for_weights ? real(divide_up(b.rows.extent, lanes)) * depth
                                          : rows * real(divide_up(b.depth.extent, lanes));
  const double right_vectors = depth * columns, result_vectors = rows * columns;
  const double left_reads = left_vectors * real(b.columns.parts / b.left_uses());
  const double right_reads = right_vectors * real(b.rows.parts);
  const double sum_writes = result_vectors * real(b.depth.parts);
  const double lefts = b.share_left ? left_vectors : left_reads;
  const double rights = b.share_right ? right_vectors : right_reads;
  const double results = result_vectors * real(b.sums.parts);
  // How far a step overflows the L2 cache, and what is read again within a plane the L1 cache.
  const double l2_excess = std::clamp((left + right + sums) / l2_bytes - 1, 0.0, 1.0);
  const double l1_excess =
      std::clamp((right + (for_weights ? left : 0)) / plane_count / l1_bytes - 1, 0.0, 2.0);

  // A transform costs so much for each vector, and so much for each tile's run of channels.
  const auto transform_cost = [&](double each, double run, const Partition& channels,
                                  bool is_shared) {
    return each + run * real(lanes) / real(channels.longest()) + (is_shared ? 200 : 45 * l2_excess);
  };
  const double left_cost = transform_cost(200, 30, for_weights ? b.rows : b.depth, b.share_left);
  const double right_cost =
      transform_cost(right_cycles(pass), pass == Pass::input_gradient ? 240 : 60,
                     pass == Pass::forward ? b.depth : b.columns, b.share_right);
  const double result_cost = transform_cost(for_weights ? 115 : 140, 95, b.columns, false);
  // With fewer than four rows, a strip waits for its own sums.
  const double idle = std::max(1.0, 4 / real(b.rows.longest()));
  const double products = (19.5 + 1.5 * l1_excess) * result_vectors * depth * idle +
                          (95 + 40 * l2_excess) * sum_writes +
                          1100 * real(b.rows.parts * b.columns.parts * b.depth.parts);
  const double shared_reads =
      6 * ((b.share_left ? left_reads : 0) + (b.share_right ? right_reads : 0));
  const double work =
      products + shared_reads + lefts * left_cost + rights * right_cost + results * result_cost;
  // While the last task runs, other threads have nothing to do.
  return work * (1 + 0.7 / real(b.cells.parts * b.sums.parts));
}

/// The distinct ways to cut an extent into parts of at most these sizes.
std::vector<Partition> cuts(std::int64_t extent, std::int64_t unit,
                            std::initializer_list<std::int64_t> sizes) {
  std::vector<Partition> all;
  for (const std::int64_t size : sizes) {
    const Partition cut = partition(extent, std::max(size, unit), unit);
    if (all.empty() || cut.parts < all.back().parts) all.push_back(cut);
  }
  return all;
}

/// Calls `body` with each way to share and to divide the work on these blocks.
template <class Body>
void for_each_schedule(Pass pass, Partition rows, Partition columns, Partition depth,
                       const Body& body) {
  // Only the weight gradient has a long depth and a small result.
  const std::int64_t most_sums = pass == Pass::weight_gradient ? partial_sums(depth.parts) : 1;
  for (std::int64_t sums = 1; sums <= most_sums; sums *= 2) {
    for (const bool share_left : {false, true}) {
      const bool whole_rows = columns.parts == 1 || (!share_left && depth.parts == 1);
      const std::int64_t unit = whole_rows ? columns.parts : 1;
      const std::int64_t cells = rows.parts * columns.parts;
      for (const bool share_right : {false, true}) {
        body(Blocking{rows,
                      columns,
                      depth,
                      share_left,
                      share_right,
                      {cells, unit, partial_sums(cells / unit)},
                      {depth.parts, 1, sums}});
      }
    }
  }
}

template <class Body>
void for_each_blocking(Pass pass, ProductShape shape, const Body& body) {
  const std::int64_t lanes = transforms().lanes;
  const bool for_weights = pass == Pass::weight_gradient;
  // Channels are cut at whole vectors, and tiles at whole strips where that wastes little.
  const auto row_cuts = for_weights
                            ? cuts(shape.rows, lanes, {16, 24, 48, 64, 128})
                            : cuts(shape.rows, shape.rows > 96 ? 6 : 1, {12, 18, 24, 48, 72});
  const std::int64_t panel = tile_routines<float>().panel_width;
  const auto column_cuts = pass == Pass::packed_forward
                               ? cuts(shape.columns, panel, {panel})
                               : cuts(shape.columns, panel, {16, 32, 64, 128});
  const auto depth_cuts = cuts(shape.depth, for_weights ? 1 : lanes, {16, 32, 64, 128, 256});
  for (const Partition& rows : row_cuts) {
    for (const Partition& columns : column_cuts) {
      for (const Partition& depth : depth_cuts) for_each_schedule(pass, rows, columns, depth, body);
    }
  }
}

}  // namespace

Blocking choose_blocking(Pass pass, ProductShape shape) {
  const std::int64_t lanes = transforms().lanes;
  Blocking best{.cost = std::numeric_limits<double>::infinity()};
  for_each_blocking(pass, shape, [&](Blocking blocking) {
    blocking.cost = estimate(pass, blocking, lanes);
    if (blocking.cost < best.cost) best = blocking;
  });
  return best;
}

}  // namespace pullback::kernels::winograd
