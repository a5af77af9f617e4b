// The pass's numbers form a grid of [batch, rows, columns], and a fold runs down the columns or
// along the rows. A task takes a strip of columns, for some rows of one entry or for all rows of
// several. It halves its rows until they are a chunk that stays in cache.
#include "kernels/fusion/folding_pass.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "core/dispatch.hpp"
#include "kernels/elementwise/vector_loops.hpp"
#include "kernels/tiling/block_loops.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

bool runs_down(const Fold& fold) { return fold.shape.inner > 1; }

AroundAxis grid_of(std::span<const Fold> folds) {
  if (const auto down = std::ranges::find_if(folds, runs_down); down != folds.end())
    return down->shape;
  const AroundAxis shortest =
      std::ranges::min(folds, {}, [](const Fold& fold) { return fold.shape.extent; }).shape;
  return {1, shortest.outer, shortest.extent};
}

template <class T>
class FoldingPass {
 public:
  FoldingPass(ElementwisePass pass, const std::vector<Fold>& folds, std::size_t outputs,
              int threads)
      : pass_(std::move(pass)), outputs_(outputs) {
    divide(grid_of(folds), std::ranges::any_of(folds, runs_down));
    const std::int64_t levels = std::bit_width(std::uint64_t(row_parts_.longest() / chunk_rows_));
    for (const Fold& fold : folds) {
      Part& part = parts_.emplace_back(prepared(fold));
      part.chunk = std::exchange(worker_size_, worker_size_ + chunk_size());
      part.halves = worker_size_;
      if (runs_down(fold)) worker_size_ += (levels + 1) * strip_size();
    }
    size_ = threads * worker_size_;
    std::size_t finishing_bytes = 0;
    for (Part& part : parts_) {
      const auto [outer, extent, inner] = part.partial_shape;
      part.partials = take(extent > 1 ? outer * extent * inner : 0);
      part.saved = take(part.is_mean ? outer * inner : 0);
      if (extent > 1) part.finish = reduce_kernel(part.reduction, dtype_of<T>, part.partial_shape);
      finishing_bytes = std::max(finishing_bytes, part.finish.scratch_bytes);
    }
    finishing_ = take(static_cast<std::int64_t>(finishing_bytes / sizeof(T)));
  }

  std::size_t scratch_bytes() const { return size_ * sizeof(T); }

  void operator()(const Buffers& buffers) const {
    fold_all(buffers, false);
    bool overflows = false;
    for (const Part& part : parts_) {
      const std::span sums = means(buffers, part);
      for (T& sum : sums) {
        sum /= static_cast<T>(part.shape.extent);
        overflows |= !std::isfinite(sum);
      }
    }
    if (overflows) fold_scaled(buffers);
  }

 private:
  static constexpr std::int64_t chunk_bytes = 16 << 10;

  struct Part : Fold {
    BlockFold<T> fold;
    Loop merge;
    // What the tasks leave, which is the result if its extent is 1.
    AroundAxis partial_shape;
    ScratchKernel finish = {};
    // A power of two that keeps a sum of finite elements finite.
    T scale;
    // In the scratch of a worker, and in that of the call.
    std::int64_t chunk = 0, halves = 0, partials = 0, saved = 0;
  };
  struct Task {
    const Buffers& buffers;
    T* memory;
    bool scales;
    Range entries, columns;
    std::int64_t strip, row_part;
  };

  void divide(AroundAxis grid, bool any_runs_down) {
    constexpr std::int64_t chunk = chunk_bytes / sizeof(T), unit = 64;
    grid_ = grid;
    // Each chunk adds a row to the sums down the columns, so it should have several.
    const std::int64_t rows = any_runs_down ? std::min<std::int64_t>(grid.extent, 4) : 1;
    strips_ = partition(grid.inner, chunk / rows, unit);
    chunk_rows_ = std::clamp<std::int64_t>(chunk / strips_.longest(), 1, grid.extent);
    chunk_entries_ = strips_.parts > 1 ? 1 : chunk / (grid.extent * grid.inner);
    chunk_entries_ = std::clamp<std::int64_t>(chunk_entries_, 1, grid.outer);
    std::int64_t task_rows = 8 * chunk_rows_;
    if (any_runs_down)
      task_rows = std::max(task_rows,
                           divide_up(grid.extent, partial_sums(divide_up(grid.extent, task_rows))));
    row_parts_ = partition(grid.extent, task_rows, chunk_rows_);
  }

  std::int64_t strip_size() const { return round_up(strips_.longest(), 16); }
  std::int64_t chunk_size() const {
    return round_up(chunk_entries_ * chunk_rows_ * strips_.longest(), 16);
  }
  std::int64_t take(std::int64_t count) {
    return std::exchange(size_, size_ + round_up(count, 16));
  }

  Part prepared(const Fold& fold) const {
    const BlockFolds<T>& folds = block_folds<T>();
    const ArithmeticLoops& loops = arithmetic_loops(dtype_of<T>);
    const auto kind = static_cast<std::size_t>(fold.reduction);
    const auto [outer, extent, inner] = fold.shape;
    const std::int64_t pieces =
        runs_down(fold) ? row_parts_.parts : extent / grid_.inner * strips_.parts;
    return {fold,
            std::array{folds.sum, folds.prod, folds.max, folds.min}[kind],
            std::array{loops.add, loops.mul, loops.maximum, loops.minimum}[kind],
            {outer, pieces, inner},
            {},
            T{0.5} / static_cast<T>(std::bit_ceil(std::uint64_t(extent)))};
  }

  static T* scratch(const Buffers& buffers) { return reinterpret_cast<T*>(buffers.scratch); }
  static T* partials(const Buffers& buffers, const Part& part) {
    return part.finish.run ? scratch(buffers) + part.partials : buffers.output<T>(part.position);
  }
  static std::span<T> means(const Buffers& buffers, const Part& part) {
    return {buffers.output<T>(part.position),
            std::size_t(part.is_mean ? part.shape.outer * part.shape.inner : 0)};
  }

  void fold_all(const Buffers& buffers, bool scales) const {
    const std::int64_t groups = divide_up(grid_.outer, chunk_entries_);
    const std::int64_t count = groups * row_parts_.parts * strips_.parts;
    const std::int64_t work = chunk_entries_ * row_parts_.longest() * strips_.longest();
    const std::int64_t grain = std::max<std::int64_t>(1, (1 << 15) / (work * pass_.cost()));
    const auto run = [&](std::int64_t bunch, int worker) {
      for (std::int64_t i = bunch * grain; i < std::min(count, (bunch + 1) * grain); ++i) {
        const std::int64_t strip = i % strips_.parts;
        const std::int64_t row_part = i / strips_.parts % row_parts_.parts;
        const std::int64_t entry = i / strips_.parts / row_parts_.parts * chunk_entries_;
        const Range entries = {entry, std::min(chunk_entries_, grid_.outer - entry)};
        fold_rows({buffers, scratch(buffers) + worker * worker_size_, scales, entries,
                   strips_[strip], strip, row_part},
                  row_parts_[row_part], 0);
      }
    };
    count <= grain ? run(0, 0) : parallel_tasks(divide_up(count, grain), run);
    for (const Part& part : parts_) {
      if (!part.finish.run) continue;
      const void* const input = partials(buffers, part);
      part.finish.run({&input, buffers.outputs + part.position,
                       reinterpret_cast<std::byte*>(scratch(buffers) + finishing_)});
    }
  }

  // Where a fold down the columns leaves its result: among the partials at level 0, else aside.
  T* column_results(const Task& task, const Part& part, std::int64_t entry,
                    std::int64_t level) const {
    if (level > 0) return task.memory + part.halves + (level - 1) * strip_size();
    return partials(task.buffers, part) + (entry * row_parts_.parts + task.row_part) * grid_.inner +
           task.columns.begin;
  }

  void fold_rows(const Task& task, Range rows, std::int64_t level) const {
    if (rows.size <= chunk_rows_) return fold_chunk(task, rows, level);
    const std::int64_t half = round_up(rows.size / 2, chunk_rows_);
    fold_rows(task, {rows.begin, half}, level);
    fold_rows(task, {rows.begin + half, rows.size - half}, level + 1);
    for (const Part& part : parts_) {
      if (!runs_down(part)) continue;
      T* const first = column_results(task, part, task.entries.begin, level);
      const void* const both[] = {first, column_results(task, part, 0, level + 1)};
      part.merge(both, first, task.columns.size);
    }
  }

  void fold_chunk(const Task& task, Range rows, std::int64_t level) const {
    const std::int64_t width = task.columns.size;
    const Range lines = {task.entries.begin * grid_.extent + rows.begin,
                         task.entries.size * rows.size};
    void* outputs[most_folding_outputs];
    std::copy_n(task.buffers.outputs, outputs_, outputs);
    const std::int64_t together = strips_.parts == 1 ? lines.size : 1;
    for (std::int64_t line = 0; line < lines.size; line += together) {
      const std::int64_t begin = (lines.begin + line) * grid_.inner + task.columns.begin;
      for (const Part& part : parts_) {
        outputs[part.position] =
            displaced(task.memory + part.chunk + line * width, -begin * std::int64_t{sizeof(T)});
      }
      pass_.run({task.buffers.inputs, outputs, nullptr}, begin, begin + together * width);
    }
    for (const Part& part : parts_) {
      T* const values = task.memory + part.chunk;
      if (task.scales && part.is_mean) {
        for (T& value : std::span(values, lines.size * width)) value *= part.scale;
      }
      if (runs_down(part)) {
        for (std::int64_t i = 0; i < task.entries.size; ++i) {
          part.fold({i * rows.size * width, rows.size, width, width, 1, 1, 0}, {.x = values},
                    column_results(task, part, task.entries.begin + i, level), 0);
        }
        continue;
      }
      T* const results = partials(task.buffers, part) + task.strip;
      for (std::int64_t line = 0; line < lines.size; line += together) {
        part.fold({line * width, 1, together * width, together, width, width, 0}, {.x = values},
                  results + (lines.begin + line) * strips_.parts, 0);
      }
    }
  }

  // Means that are not finite may only have overflowed on the way.
  void fold_scaled(const Buffers& buffers) const {
    for (const Part& part : parts_)
      std::ranges::copy(means(buffers, part), scratch(buffers) + part.saved);
    fold_all(buffers, true);
    for (const Part& part : parts_) {
      const T* saved = scratch(buffers) + part.saved;
      for (T& sum : means(buffers, part)) {
        sum =
            std::isfinite(*saved) ? *saved : sum / (static_cast<T>(part.shape.extent) * part.scale);
        ++saved;
      }
    }
  }

  ElementwisePass pass_;
  std::size_t outputs_;
  AroundAxis grid_;
  Partition strips_, row_parts_;
  std::int64_t chunk_rows_, chunk_entries_;
  std::vector<Part> parts_;
  // In elements.
  std::int64_t worker_size_ = 0, size_, finishing_;
};

}  // namespace

bool can_fold_together(std::span<const Fold> folds) {
  // A fold along several rows keeps a result for each, so those must not be short.
  constexpr std::int64_t long_row = 32;
  const AroundAxis grid = grid_of(folds);
  return std::ranges::all_of(folds, [&](const Fold& fold) {
    const auto [outer, extent, inner] = fold.shape;
    if (runs_down(fold)) return extent == grid.extent && inner == grid.inner;
    return extent == grid.inner || (extent % grid.inner == 0 && grid.inner >= long_row);
  });
}

ScratchKernel folding_kernel(ElementwisePass pass, const std::vector<Fold>& folds, DType dtype,
                             std::size_t outputs, int threads) {
  return dispatch_floating(dtype, [&]<class T>() {
    FoldingPass<T> folding(std::move(pass), folds, outputs, threads);
    const std::size_t scratch_bytes = folding.scratch_bytes();
    return ScratchKernel{std::move(folding), scratch_bytes};
  });
}

}  // namespace pullback::kernels
