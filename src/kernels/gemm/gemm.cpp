// A task is a part of c. It takes b one block at a time, and all of its rows of a meet that block.
#include "kernels/gemm/gemm.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/dispatch.hpp"
#include "kernels/gemm/blocking.hpp"
#include "kernels/gemm/dots.hpp"
#include "kernels/gemm/operand.hpp"

namespace pullback::kernels {
namespace {

template <class T>
class Gemm {
 public:
  Gemm(GemmLayout layout, Epilogue epilogue, int threads)
      : batch_(std::ssize(layout.c.batch)),
        rows_(std::ssize(layout.c.rows)),
        columns_(std::ssize(layout.c.columns)),
        depth_(std::ssize(layout.a.columns)),
        adds_(layout.adds),
        stored_(layout.stored_b),
        a_(std::move(layout.a)),
        b_(std::move(layout.b)),
        c_(std::move(layout.c)),
        bias_(std::move(layout.bias)),
        epilogue_(std::move(epilogue)),
        blocking_(choose_blocking(problem(layout.packed_b), threads)) {
    const std::int64_t strip_stride = tiles_.tile_rows * blocking_.block_depth;
    for (std::int64_t row = 0; row < blocking_.packed_rows; ++row) {
      strip_rows_.push_back(row / tiles_.tile_rows * strip_stride + row % tiles_.tile_rows);
    }
    std::int64_t packed_columns = 0;
    if (blocking_.source == PanelSource::in_place) packed_columns = tiles_.panel_width;
    if (blocking_.source == PanelSource::packed_by_block) packed_columns = blocking_.block_columns;
    widened_at_ = packed_columns * blocking_.block_depth;
    strips_at_ = widened_at_ + (stored_ ? tiles_.panel_width * blocking_.block_depth : 0);
    bias_at_ = strips_at_ + blocking_.packed_rows * blocking_.block_depth;
    worker_size_ = round_up(bias_at_ + (bias_.columns().adjacent() ? 0 : columns_), 16);
    parts_at_ = threads * worker_size_;
  }

  std::size_t scratch_bytes() const {
    return (parts_at_ + (uses_parts() ? batch_ * blocking_.depth.parts * part_size() : 0)) *
           sizeof(T);
  }

  void operator()(const Buffers& buffers) const {
    const std::int64_t count = batch_ * blocking_.tasks_per_matrix();
    const std::int64_t grain = blocking_.grain;
    const auto run = [&](std::int64_t group, int worker) {
      T* const memory = reinterpret_cast<T*>(buffers.scratch) + worker * worker_size_;
      for (std::int64_t i = group * grain; i < std::min(count, (group + 1) * grain); ++i) {
        multiply(locate(buffers, i, memory), memory);
      }
    };
    count <= grain ? run(0, 0) : parallel_tasks(divide_up(count, grain), run);
    if (uses_parts()) add_parts(buffers);
  }

 private:
  /// The operands of one task, from its first row, column and step on.
  struct Task {
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t depth;
    std::int64_t first_column;
    MatrixView<const T> a;
    MatrixView<const T> b;
    MatrixView<T> c;
    const T* bias = nullptr;
    const T* addend = nullptr;
    bool finishes = false;
    std::int64_t first_step = 0;
    StoredMatrix stored = {};
  };

  GemmProblem problem(bool packed_b) const {
    return {.batch = batch_,
            .rows = rows_,
            .columns = columns_,
            .depth = depth_,
            .element_size = sizeof(T),
            .tile_rows = tiles_.tile_rows,
            .tile_columns = tiles_.tile_columns,
            .panel_width = tiles_.panel_width,
            .transposed_a_stride = a_.rows().adjacent() ? a_.columns().stride : 0,
            .plain_b_stride = !stored_ && b_.columns().adjacent() ? b_.rows().stride : 0,
            .adjacent_depth = !stored_ && a_.columns().adjacent() && b_.rows().adjacent(),
            .packed_b = packed_b};
  }

  /// Tiles write only adjacent columns, so any others go through the scratch like a split sum.
  bool uses_parts() const { return blocking_.depth.parts > 1 || !c_.columns().adjacent(); }
  std::int64_t part_stride() const { return round_up(columns_, tiles_.panel_width); }
  std::int64_t part_size() const { return rows_ * part_stride(); }

  MatrixView<T> part(const Buffers& buffers, std::int64_t matrix, std::int64_t index) const {
    return {reinterpret_cast<T*>(buffers.scratch) + parts_at_ +
                (matrix * blocking_.depth.parts + index) * part_size(),
            part_stride()};
  }

  /// Those columns of the bias as adjacent elements, or null.
  const T* bias(const Buffers& buffers, std::int64_t matrix, Range columns, T* memory) const {
    if (buffers.inputs[2] == nullptr) return nullptr;
    const MatrixView<const T> row = bias_.view(buffers.input<T>(2), matrix).from(0, columns.begin);
    if (row.columns.adjacent()) return row.data;
    for (std::int64_t n = 0; n < columns.size; ++n) memory[bias_at_ + n] = row.data[row.columns[n]];
    return memory + bias_at_;
  }

  /// The element of the addend that belongs to this one of c, or null.
  const T* addend(const Buffers& buffers, const T* c) const {
    return adds_ ? buffers.input<T>(3) + (c - buffers.output<T>()) : nullptr;
  }

  Task locate(const Buffers& buffers, std::int64_t index, T* memory) const {
    const auto take = [&](std::int64_t parts) {
      return std::exchange(index, index / parts) % parts;
    };
    const Range columns = blocking_.columns[take(blocking_.columns.parts)];
    const Range rows = blocking_.rows[take(blocking_.rows.parts)];
    const std::int64_t depth_index = take(blocking_.depth.parts);
    const Range depth = blocking_.depth[depth_index];
    const std::int64_t matrix = index;
    Task task{.rows = rows.size,
              .columns = columns.size,
              .depth = depth.size,
              .first_column = columns.begin,
              .c = (uses_parts() ? part(buffers, matrix, depth_index)
                                 : c_.view(buffers.output<T>(), matrix))
                       .from(rows.begin, columns.begin),
              .bias = depth_index == 0 ? bias(buffers, matrix, columns, memory) : nullptr,
              .finishes = !uses_parts()};
    if (task.finishes) task.addend = addend(buffers, task.c.data);
    // Without depth, the operands are empty and may be null.
    if (depth_ == 0) return task;
    task.a = a_.view(buffers.input<T>(0), matrix).from(rows.begin, depth.begin);
    if (stored_) {
      task.first_step = depth.begin;
      task.stored = {stored_->layout, buffers.inputs[1], buffers.input<float>(3),
                     buffers.inputs[4]};
      return task;
    }
    task.b = b_.view(buffers.input<T>(1), matrix);
    if (blocking_.source == PanelSource::packed_before) {
      task.b.data = tiles_.packed(task.b.data, depth_, depth.begin, columns.begin).data;
    } else {
      task.b = task.b.from(depth.begin, columns.begin);
    }
    return task;
  }

  void multiply(const Task& task, T* memory) const {
    if (blocking_.source == PanelSource::none) return multiply_by_dots(task);
    if (task.depth == 0) {
      TileProduct<T> product = block(task, {0, task.columns}, {0, 0});
      product.a.rows = 0;
      return tiles_.multiply(product);
    }
    // In place, a partial panel would read past the end of b. It is a block of its own, and packed.
    const bool in_place = blocking_.source == PanelSource::in_place;
    const std::int64_t edge = in_place ? task.columns % tiles_.panel_width : 0;
    const Partition blocks =
        partition(task.columns - edge, blocking_.block_columns, tiles_.tile_columns);
    for (std::int64_t i = 0; i < blocks.parts; ++i) {
      multiply_columns(task, blocks[i], blocking_.source, memory);
    }
    if (edge > 0) {
      multiply_columns(task, {blocks.extent, edge}, PanelSource::packed_by_block, memory);
    }
  }

  /// The product for one block of b, but for its panels.
  TileProduct<T> block(const Task& task, Range columns, Range depth) const {
    const MatrixView<T> c = task.c.from(0, columns.begin);
    const bool first = depth.begin == 0;
    const T* const addend = task.addend != nullptr ? task.addend + columns.begin : nullptr;
    const bool last = task.finishes && depth.begin + depth.size == task.depth;
    return {.rows = task.rows,
            .columns = columns.size,
            .depth = depth.size,
            .a = task.a.from(0, depth.begin),
            .b = {},
            .c = c.data,
            .c_rows = c.rows,
            .bias = first && task.bias != nullptr ? task.bias + columns.begin : nullptr,
            .addend = first ? addend : c.data,
            .clamp = last ? clamp_ : std::nullopt,
            .epilogue = last && !clamp_ && !epilogue_.empty() ? &epilogue_ : nullptr};
  }

  /// What to fetch during a block. After a task's last, its thread is likely to take the next task.
  const T* next_packed(const Task& task, Range columns, Range depth) const {
    constexpr std::int64_t streaming_distance = 1024 / sizeof(T);
    const auto block_at = [&](std::int64_t row, std::int64_t column) {
      return tiles_.packed(task.b.data, depth_, row, column).data;
    };
    if (rows_ <= tiles_.tile_rows) {
      const bool has_room = depth.size * tiles_.panel_width > streaming_distance;
      return has_room ? block_at(depth.begin, columns.begin) + streaming_distance : nullptr;
    }
    if (const std::int64_t k = depth.begin + depth.size; k < task.depth)
      return block_at(k, columns.begin);
    const std::int64_t next = columns.begin + columns.size;
    return task.first_column + next < columns_ ? block_at(0, next) : nullptr;
  }

  /// Packs a block of a stored b.
  void widen(const Task& task, Range columns, Range depth, T* panels) const {
    if constexpr (std::is_same_v<T, float>) {
      const std::int64_t width = tiles_.panel_width;
      for (std::int64_t n = 0; n < columns.size; n += width) {
        const Range own{task.first_column + columns.begin + n, std::min(width, columns.size - n)};
        T* const panel = panels + n * depth.size;
        if (stored_->transposed) {
          format_->widen(task.stored, own, depth, panels + widened_at_, depth.size);
          tiles_.pack({panels + widened_at_, 1, depth.size}, depth.size, own.size, panel);
        } else {
          if (own.size < width) std::fill_n(panel, width * depth.size, T{0});
          format_->widen(task.stored, depth, own, panel, width);
        }
      }
    }
  }

  void multiply_columns(const Task& task, Range columns, PanelSource source, T* memory) const {
    for (std::int64_t k = 0; k < task.depth; k += blocking_.block_depth) {
      const std::int64_t depth = std::min(blocking_.block_depth, task.depth - k);
      TileProduct<T> product = block(task, columns, {k, depth});
      if (source == PanelSource::packed_before) {
        product.b = tiles_.packed(task.b.data, depth_, k, columns.begin);
        product.next_b = next_packed(task, columns, {k, depth});
      } else if (stored_) {
        widen(task, columns, {task.first_step + k, depth}, memory);
        product.b = tiles_.packed(memory, depth);
      } else if (const MatrixView<const T> b = task.b.from(k, columns.begin);
                 source == PanelSource::in_place) {
        product.b = {b.data, b.rows.stride, tiles_.panel_width};
        if (k + depth < task.depth && b.rows.stride == columns.size) {
          product.next_b = b.from(depth, 0).data;
        }
      } else {
        tiles_.pack(b, depth, columns.size, memory);
        product.b = tiles_.packed(memory, depth);
      }
      strip_rows_.empty() ? tiles_.multiply(product)
                          : multiply_strips(product, memory + strips_at_);
    }
  }

  void multiply_strips(const TileProduct<T>& whole, T* strips) const {
    const Partition groups = partition(whole.rows, blocking_.packed_rows, tiles_.tile_rows);
    for (std::int64_t i = 0; i < groups.parts; ++i) {
      const Range rows = groups[i];
      tiles_.pack_strips(whole.a.from(rows.begin, 0), rows.size, whole.depth, strips,
                         tiles_.tile_rows * blocking_.block_depth);
      TileProduct<T> product = whole;
      product.rows = rows.size;
      product.a = {strips, {0, strip_rows_.data()}, tiles_.tile_rows};
      const std::int64_t skipped = product.c_rows.skip(rows.begin);
      product.c += skipped;
      if (product.addend != nullptr) product.addend += skipped;
      tiles_.multiply(product);
    }
  }

  void multiply_by_dots(const Task& task) const {
    // The columns stay in the cache for the next row.
    const std::int64_t step = task.rows == 1 ? task.columns : tiles_.panel_width;
    for (std::int64_t n = 0; n < task.columns; n += step) {
      for (std::int64_t m = 0; m < task.rows; ++m) {
        dots_(task.a.data + task.a.rows[m], task.b.from(0, n), task.depth,
              std::min(step, task.columns - n), task.bias != nullptr ? task.bias + n : nullptr,
              task.c.data + task.c.rows[m] + n);
      }
    }
    for (std::int64_t m = 0; m < task.rows && task.finishes; ++m) {
      epilogue_(task.c.data + task.c.rows[m], task.columns);
    }
  }

  /// A row of ones times the parts adds them up in order.
  void add_parts(const Buffers& buffers) const {
    static constexpr T one = 1;
    const std::int64_t count = blocking_.depth.parts;
    parallel_for(batch_ * rows_, count * columns_, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        T* const sums = part(buffers, i / rows_, 0).from(i % rows_, 0).data;
        const MatrixView<T> c = c_.view(buffers.output<T>(), i / rows_);
        T* const row = c.data + c.rows[i % rows_];
        const bool adjacent = c.columns.adjacent();
        tiles_.multiply({.rows = 1,
                         .columns = columns_,
                         .depth = count,
                         .a = {&one, 0, 0},
                         .b = {sums, part_size(), tiles_.panel_width},
                         .c = adjacent ? row : sums,
                         .addend = addend(buffers, row)});
        if (adjacent) epilogue_(row, columns_);
        for (std::int64_t n = 0; n < columns_ && !adjacent; ++n) {
          row[c.columns[n]] = sums[n];
          epilogue_(row + c.columns[n], 1);
        }
      }
    });
  }

  TileRoutines<T> tiles_ = tile_routines<T>();
  DotProducts<T> dots_ = dot_products<T>();
  std::int64_t batch_, rows_, columns_, depth_;
  bool adds_;
  std::optional<StoredOperand> stored_;
  const FormatRoutines* format_ = stored_ ? &format_routines(stored_->layout.format) : nullptr;
  GemmOperand a_, b_, c_, bias_;
  Epilogue epilogue_;
  std::optional<Clamp<T>> clamp_ = as_clamp<T>(epilogue_);
  GemmBlocking blocking_;
  /// Where the rows of a lie once they are packed.
  Offsets strip_rows_;
  // The scratch, in elements: each worker's panels, widened columns, strips and bias, and then the
  // partial sums.
  std::int64_t widened_at_, strips_at_, bias_at_, worker_size_, parts_at_;
};

}  // namespace

ScratchKernel gemm_kernel(DType dtype, GemmLayout layout, Epilogue epilogue, int threads) {
  if (layout.c.batch.empty() || layout.c.rows.empty() || layout.c.columns.empty()) {
    return {[](const Buffers&) {}};
  }
  return dispatch_floating(dtype, [&]<class T>() {
    Gemm<T> gemm(std::move(layout), std::move(epilogue), threads);
    const std::size_t scratch_bytes = gemm.scratch_bytes();
    return ScratchKernel{std::move(gemm), scratch_bytes};
  });
}

}  // namespace pullback::kernels
