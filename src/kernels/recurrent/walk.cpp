// Sequences do not affect each other, so a thread takes a group of them through all their steps
// without waiting for another. A tile product's bits do not depend on how its rows and columns are
// divided, which is why the groups may follow the thread count.
#include "kernels/recurrent/walk.hpp"

#include <algorithm>

#include "core/dispatch.hpp"
#include "core/fail.hpp"
#include "kernels/gemm/tiles.hpp"

namespace pullback::kernels {
namespace {

using std::int64_t;

/// The groups of rows that go through the steps together.
Partition row_groups(const WalkShape& shape, int64_t element_size, int threads) {
  constexpr int64_t cached_weight_bytes = int64_t{512} * 1024;
  constexpr int64_t least_multiply_adds = 1 << 17;
  constexpr int64_t most_rows = 48;
  const int64_t weights = gate_count(shape.cell) * shape.size * shape.size;
  // Weights that outgrow a core's cache are better divided than read by all, and their steps are
  // long enough to share.
  if (weights * element_size > cached_weight_bytes) return {shape.batch, 1, 1};
  const int64_t workers =
      std::clamp<int64_t>(weights * shape.batch * shape.time / least_multiply_adds, 1, threads);
  return {shape.batch, 1,
          std::min(shape.batch, divide_up(shape.batch, most_rows * workers) * workers)};
}

/// What both passes do alike.
template <class T>
class Walker {
 public:
  Walker(const WalkShape& shape, int threads)
      : shape_(shape),
        width_(gate_count(shape.cell) * shape.size),
        // The extra line keeps the rows of a tile out of each other's cache sets.
        row_stride_((divide_up(width_, line) + 1) * line),
        groups_(row_groups(shape, sizeof(T), threads)),
        workers_(groups_.parts > 1 ? threads : 1),
        tiles_(tile_routines<T>()),
        cell_(cell_routines<T>()[static_cast<std::size_t>(shape.cell)]) {}

  std::size_t scratch_bytes() const { return workers_ * worker_bytes(); }

 protected:
  /// A group at one step.
  struct Group {
    Range rows;
    /// For each row that has not ended: where its state lies, and room for one value per gate.
    int64_t running;
    int64_t* states;
    T* values;
  };

  /// Where a step of a row lies among `time` steps per row.
  int64_t position(int64_t row, int64_t step, int64_t time) const {
    return shape_.batch_first ? row * time + step : step * shape_.batch + row;
  }
  int64_t position(int64_t row, int64_t step) const { return position(row, step, shape_.time); }

  /// Starts both states from the inputs, and takes each group through the steps. `rest(position)`
  /// is called for each row that has ended, and `step(group, step)` for the others together.
  template <class Rest, class Step>
  void walk(const Buffers& buffers, bool descending, T* hidden, T* memory, const Rest& rest,
            const Step& step) const {
    const auto* const lengths = buffers.input<int64_t>(2);
    if (lengths != nullptr) check_lengths(lengths);
    const auto walk_group = [&](int64_t index, int worker) {
      T* const values = reinterpret_cast<T*>(buffers.scratch + worker * worker_bytes());
      Group group{groups_[index], 0,
                  reinterpret_cast<int64_t*>(values + groups_.longest() * row_stride_), values};
      start_state(group.rows, buffers.input<T>(3), hidden);
      if (has_memory()) start_state(group.rows, buffers.input<T>(4), memory);
      for (int64_t i = 0; i < shape_.time; ++i) {
        const int64_t now = descending ? shape_.time - 1 - i : i;
        group.running = 0;
        for (int64_t row = group.rows.begin; row < group.rows.begin + group.rows.size; ++row) {
          if (lengths == nullptr || now < lengths[row]) {
            group.states[group.running++] = row * shape_.size;
          } else {
            rest(position(row, now));
          }
        }
        if (group.running > 0) step(group, now);
      }
    };
    // Inside a task, the loops of a step would be serial.
    groups_.parts == 1 ? walk_group(0, 0) : parallel_tasks(groups_.parts, walk_group);
  }

  /// Calls `body(row, values)` for each row that is running.
  template <class Body>
  void for_each_row(const Group& group, const Body& body) const {
    constexpr int64_t activation_cost = 8;
    parallel_for(group.running, activation_cost * width_, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        body(group.states[i] / shape_.size, group.values + i * row_stride_);
    });
  }

  /// The product with packed weights as b, in blocks that stay in the cache.
  void multiply(const TileProduct<T>& whole, const T* weights) const {
    constexpr int64_t block_depth = 512;
    constexpr int64_t block_elements = int64_t{128} * 1024 / sizeof(T);
    const Partition depth = partition(whole.depth, block_depth);
    const Partition columns =
        partition(whole.columns, std::max(block_elements / depth.longest(), tiles_.panel_width),
                  tiles_.panel_width);
    const int64_t cost = columns.longest() * whole.depth * divide_up(whole.rows, tiles_.tile_rows);
    parallel_for(columns.parts, cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const Range span = columns[i];
        TileProduct<T> block = whole;
        block.columns = span.size;
        block.c += span.begin;
        if (block.bias != nullptr) block.bias += span.begin;
        if (block.addend != nullptr) block.addend += span.begin;
        for (int64_t k = 0; k < depth.parts; ++k) {
          block.depth = depth[k].size;
          block.a = whole.a.from(0, depth[k].begin);
          block.b = tiles_.packed(weights, whole.depth, depth[k].begin, span.begin);
          tiles_.multiply(block);
          block.bias = nullptr;
          block.addend = block.c;
        }
      }
    });
  }

  bool has_memory() const { return shape_.cell == CellKind::lstm; }

  /// A vector of `size` in a tensor that only some cells have.
  template <class Element>
  Element* vector_if(bool present, Element* data, int64_t index) const {
    return present ? data + index * shape_.size : nullptr;
  }

  WalkShape shape_;
  int64_t width_, row_stride_;
  Partition groups_;
  int workers_;
  TileRoutines<T> tiles_;
  CellRoutines<T> cell_;

 private:
  static constexpr int64_t line = 64 / sizeof(T);

  std::size_t worker_bytes() const {
    constexpr int64_t offsets_per_line = 64 / sizeof(int64_t);
    const int64_t rows = groups_.longest();
    return (rows * row_stride_ + divide_up(rows, offsets_per_line) * line) * sizeof(T);
  }

  void check_lengths(const int64_t* lengths) const {
    for (int64_t row = 0; row < shape_.batch; ++row) {
      if (lengths[row] >= 0 && lengths[row] <= shape_.time) continue;
      fail("length {} at position {} is out of range for sequences of {} steps. Use 0 to {}.",
           lengths[row], row, shape_.time, shape_.time);
    }
  }

  void start_state(Range rows, const T* given, T* state) const {
    const int64_t first = rows.begin * shape_.size;
    const int64_t count = rows.size * shape_.size;
    given != nullptr ? std::copy_n(given + first, count, state + first)
                     : std::fill_n(state + first, count, T{0});
  }
};

template <class T>
class ForwardWalker : public Walker<T> {
 public:
  using Walker<T>::Walker;

  void operator()(const Buffers& buffers) const {
    const WalkShape& shape = this->shape_;
    const int64_t size = shape.size;
    const int64_t width = this->width_;
    T* const previous = buffers.output<T>(1);
    T* const output = buffers.output<T>(3);
    T* const hidden = buffers.output<T>(4);
    T* const memory = buffers.output<T>(5);
    const auto rest = [&](int64_t at) {
      std::fill_n(previous + at * size, size, T{0});
      std::fill_n(output + at * size, size, T{0});
    };
    const auto step = [&](const auto& group, int64_t now) {
      this->multiply({.rows = group.running,
                      .columns = width,
                      .depth = size,
                      .a = {hidden, {0, group.states}},
                      .b = {},
                      .c = group.values,
                      .c_rows = this->row_stride_,
                      .bias = buffers.input<T>(5)},
                     buffers.input<T>(1));
      this->for_each_row(group, [&](int64_t row, const T* recurrent) {
        const int64_t at = this->position(row, now);
        this->cell_.forward(
            {.size = size,
             .projected = buffers.input<T>(0) + at * width,
             .recurrent = recurrent,
             .hidden = hidden + row * size,
             .memory = this->vector_if(this->has_memory(), memory, row),
             .gates = buffers.output<T>(0) + at * width,
             .previous = previous + at * size,
             .memo = this->vector_if(keeps_memo(shape.cell), buffers.output<T>(2), at),
             .output = output + at * size,
             .ahead = this->position(0, shape.reverse ? -1 : 1)});
      });
    };
    this->walk(buffers, shape.reverse, hidden, memory, rest, step);
  }
};

template <class T>
class BackwardWalker : public Walker<T> {
 public:
  BackwardWalker(const WalkShape& shape, Range output_steps, int threads)
      : Walker<T>(shape, threads), output_steps_(output_steps) {}

  void operator()(const Buffers& buffers) const {
    const WalkShape& shape = this->shape_;
    const int64_t size = shape.size;
    const int64_t width = this->width_;
    const bool separate = shape.cell == CellKind::gru;
    T* const d_projected = buffers.output<T>(0);
    T* const d_recurrent = buffers.output<T>(1);
    T* const d_hidden = buffers.output<T>(2);
    T* const d_memory = buffers.output<T>(3);
    const auto rest = [&](int64_t at) {
      std::fill_n(d_projected + at * width, width, T{0});
      if (separate) std::fill_n(d_recurrent + at * width, width, T{0});
    };
    const auto step = [&](const auto& group, int64_t now) {
      this->for_each_row(group, [&](int64_t row, T* values) {
        const int64_t at = this->position(row, now);
        this->cell_.backward(
            {.size = size,
             .gates = buffers.input<T>(0) + at * width,
             .previous = buffers.input<T>(6) + at * size,
             .memo = this->vector_if(keeps_memo(shape.cell), buffers.input<T>(7), at),
             .d_output = output_cotangent(buffers.input<T>(5), row, now),
             .d_hidden = d_hidden + row * size,
             .d_memory = this->vector_if(this->has_memory(), d_memory, row),
             .d_projected = d_projected + at * width,
             .d_recurrent = values,
             .ahead = this->position(0, shape.reverse ? 1 : -1)});
        if (separate) std::copy_n(values, width, d_recurrent + at * width);
      });
      this->multiply({.rows = group.running,
                      .columns = size,
                      .depth = width,
                      .a = {group.values, this->row_stride_},
                      .b = {},
                      .c = d_hidden,
                      .c_rows = {0, group.states},
                      .addend = d_hidden},
                     buffers.input<T>(1));
    };
    this->walk(buffers, !shape.reverse, d_hidden, d_memory, rest, step);
  }

 private:
  const T* output_cotangent(const T* d_output, int64_t row, int64_t step) const {
    step -= output_steps_.begin;
    return this->vector_if(d_output != nullptr && step >= 0 && step < output_steps_.size, d_output,
                           this->position(row, step, output_steps_.size));
  }

  Range output_steps_;
};

template <template <class> class Pass, class... Arguments>
ScratchKernel plan_walk(DType dtype, const Arguments&... arguments) {
  return dispatch_floating(dtype, [&]<class T>() {
    const Pass<T> pass(arguments...);
    return ScratchKernel{pass, pass.scratch_bytes()};
  });
}

}  // namespace

ScratchKernel walk_kernel(DType dtype, const WalkShape& shape, int threads) {
  return plan_walk<ForwardWalker>(dtype, shape, threads);
}

ScratchKernel walk_back_kernel(DType dtype, const WalkShape& shape, Range output_steps,
                               int threads) {
  return plan_walk<BackwardWalker>(dtype, shape, output_steps, threads);
}

}  // namespace pullback::kernels
