#include "kernels/gemm/blocking.hpp"

#include <algorithm>
#include <limits>

namespace pullback::kernels {
namespace {

constexpr std::int64_t kibibyte = 1024;
/// What one operand may take of the L1 cache.
constexpr std::int64_t level_1_bytes = 16 * kibibyte;

/// The same for the L2 cache. Processors with the widest tiles have at least a mebibyte.
std::int64_t level_2_bytes(const GemmProblem& p) {
  return (p.tile_columns > p.panel_width ? 512 : 256) * kibibyte;
}

/// One strip of a reads all of b once, from wherever it is.
bool is_streamed(const GemmProblem& p) { return p.packed_b && p.rows <= p.tile_rows; }

PanelSource choose_source(const GemmProblem& p) {
  constexpr std::int64_t dot_rows = 3;
  if (p.packed_b) return PanelSource::packed_before;
  if (p.adjacent_depth && p.rows <= dot_rows && p.depth >= p.panel_width) return PanelSource::none;
  const bool little_reuse = p.rows <= 2 * p.tile_rows;
  const bool small = p.depth * p.plain_b_stride * p.element_size <= level_1_bytes;
  return p.plain_b_stride > 0 && (little_reuse || small) ? PanelSource::in_place
                                                         : PanelSource::packed_by_block;
}

/// A sum is split if it is so long that adding up its parts costs less than the packing that more
/// tasks over rows and columns would repeat.
Partition split_depth(const GemmProblem& p) {
  constexpr std::int64_t least_multiply_adds = 1 << 19;
  const std::int64_t least = std::max({std::int64_t{512}, 8 * std::max(p.rows, p.columns),
                                       least_multiply_adds / (p.rows * p.columns)});
  const std::int64_t enough_tasks = partial_sums(p.batch * (p.depth / least));
  std::int64_t parts = 1;
  while (p.batch * parts < enough_tasks && p.depth >= 2 * parts * least) parts *= 2;
  return {p.depth, gemm_depth_unit, parts};
}

/// In place, each step along a transposed a takes another cache line, often of the same set.
bool packs_strips(const GemmProblem& p, PanelSource source) {
  return source != PanelSource::none && p.rows > 1 && p.columns >= 4 * p.panel_width &&
         p.transposed_a_stride * p.element_size > 64 &&
         p.transposed_a_stride * p.depth * p.element_size > level_1_bytes;
}

void choose_blocks(const GemmProblem& p, GemmBlocking& blocking) {
  constexpr std::int64_t strips_together = 8;
  if (packs_strips(p, blocking.source)) blocking.packed_rows = strips_together * p.tile_rows;
  // Each block of columns packs a again, so then the blocks are wide rather than deep.
  std::int64_t depth = (blocking.packed_rows > 0 ? 1 : 2) * kibibyte / p.element_size;
  std::int64_t bytes = level_2_bytes(p);
  if (is_streamed(p)) {
    depth = 2048;  // Only the rounding of a long sum limits it.
    bytes = 64 * depth * p.tile_columns;
  } else if (blocking.source == PanelSource::packed_before) {
    bytes /= 2;  // The next block arrives meanwhile.
  } else if (blocking.source == PanelSource::in_place) {
    // Each row of b is a stream, and the processor follows only so many.
    depth = std::clamp(level_1_bytes / p.element_size / p.plain_b_stride, gemm_depth_unit, depth);
  }
  Partition steps = partition(blocking.depth.longest(), depth, gemm_depth_unit);
  steps.parts = std::max<std::int64_t>(steps.parts, 1);
  blocking.block_depth = round_up(std::max<std::int64_t>(steps.longest(), 1), gemm_depth_unit);
  blocking.block_columns =
      std::min(bytes / p.element_size / blocking.block_depth / p.tile_columns * p.tile_columns,
               round_up(p.columns, p.tile_columns));
}

/// An estimate for the longest task. A cycle does one row of a panel.
double task_cycles(const GemmProblem& p, const GemmBlocking& blocking) {
  constexpr double start = 200;
  constexpr double per_read = 0.15;
  constexpr double per_packed = 0.5;
  const auto number = [](std::int64_t value) { return static_cast<double>(value); };
  const std::int64_t columns = round_up(blocking.columns.longest(), p.panel_width);
  const double rows = number(std::max(blocking.rows.longest(), p.tile_rows / 2));
  const double per_a = blocking.packed_rows > 0 ? per_packed : per_read;
  const double per_b = blocking.source == PanelSource::packed_by_block ? per_packed : per_read;
  const double per_step = rows * number(columns / p.panel_width) + per_b * number(columns) +
                          per_a * rows * number(divide_up(columns, blocking.block_columns));
  return start + per_step * number(blocking.depth.longest()) + per_read * rows * number(columns);
}

/// Each cut repeats some reading or packing. In return, threads finish closer together, even when
/// one of them is held up.
void choose_tasks(const GemmProblem& p, int threads, GemmBlocking& blocking) {
  constexpr double least_task_cycles = 8000;
  const double idle_share = is_streamed(p) ? 0.15 : 0.4;
  // A task passes over its rows once for each block, and they should stay in the L3 cache.
  constexpr std::int64_t most_rows = 4096;
  const bool one_block = blocking.block_columns >= p.columns && blocking.block_depth >= p.depth;
  const Partition whole_rows = partition(p.rows, one_block ? p.rows : most_rows);
  blocking.rows = whole_rows;
  const std::int64_t unit = is_streamed(p) ? p.panel_width : p.tile_columns;
  blocking.columns = {p.columns, unit, 1};
  const std::int64_t most_cuts = threads > 1 ? 8 * std::int64_t{threads} : 1;
  const std::int64_t panels = divide_up(p.columns, unit);
  double best = std::numeric_limits<double>::infinity();
  GemmBlocking trial = blocking;
  for (std::int64_t down = 1; down <= std::min(most_cuts, p.rows / whole_rows.parts); ++down) {
    for (std::int64_t across = 1; across <= std::min(most_cuts / down, panels); ++across) {
      trial.rows.parts = whole_rows.parts * down;
      trial.columns.parts = across;
      const double cycles = task_cycles(p, trial);
      if (down * across > 1 && cycles < least_task_cycles) break;
      const std::int64_t rounds = divide_up(p.batch * trial.tasks_per_matrix(), threads);
      const double time = (static_cast<double>(rounds) + idle_share) * cycles;
      if (time >= best) continue;
      best = time;
      blocking = trial;
    }
  }
  blocking.grain = 1 + static_cast<std::int64_t>(least_task_cycles / task_cycles(p, blocking));
}

}  // namespace

GemmBlocking choose_blocking(const GemmProblem& problem, int threads) {
  GemmBlocking blocking{.source = choose_source(problem), .depth = split_depth(problem)};
  choose_blocks(problem, blocking);
  choose_tasks(problem, threads, blocking);
  return blocking;
}

}  // namespace pullback::kernels
