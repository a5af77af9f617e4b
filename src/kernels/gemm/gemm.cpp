#include "kernels/gemm/gemm.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/dispatch.hpp"
#include "kernels/gemm/gemm_block.hpp"
#include "kernels/partition.hpp"

namespace pullback::kernels {
namespace {

/// How one product is divided into tasks. Tasks that share a part of c, but not of the depth,
/// write partial sums.
struct GemmTasks {
  Partition rows;
  Partition columns;
  Partition depth;

  std::int64_t count() const { return rows.parts * columns.parts * depth.parts; }
};

/// Halves tasks until there are enough to keep many threads busy, or they get inefficient.
GemmTasks refine_tasks(GemmTasks tasks, std::int64_t batch) {
  constexpr std::int64_t enough_tasks = 32;
  constexpr std::int64_t least_multiply_adds = 1 << 18;
  while (batch * tasks.count() < enough_tasks) {
    const std::int64_t rows = tasks.rows.longest();
    const std::int64_t columns = tasks.columns.longest();
    const std::int64_t depth = tasks.depth.longest();
    if (rows * columns * depth < 2 * least_multiply_adds) break;
    // Each cut repeats some work: packing b, reading a, or storing c. These lengths are scaled so
    // that equal ones waste about as much. The more tasks there are, the less waste is worth it.
    const std::int64_t longest = std::max({rows, 2 * columns, depth / 4});
    if (longest < std::clamp<std::int64_t>(48 * batch * tasks.count(), 128, 512)) break;
    Partition& cut = longest == rows        ? tasks.rows
                     : longest == depth / 4 ? tasks.depth
                                            : tasks.columns;
    if (cut.longest() < 2 * cut.unit) break;
    cut.parts *= 2;
  }
  return tasks;
}

template <class T>
class Gemm {
 public:
  Gemm(GemmLayout layout, Epilogue epilogue)
      : layout_(std::move(layout)), epilogue_(std::move(epilogue)), routines_(gemm_routines<T>()) {
    constexpr std::int64_t most_rows = 1024;
    const std::int64_t depth = std::ssize(layout_.b.rows);
    const std::int64_t block_depth = std::clamp<std::int64_t>(depth, 1, gemm_block_depth);
    const std::int64_t most_columns =
        std::min(gemm_block_columns, gemm_block_bytes / std::int64_t{sizeof(T)} / block_depth);
    tasks_ = refine_tasks({partition(rows(), most_rows, routines_.tile_rows),
                           partition(columns(), most_columns, routines_.tile_columns),
                           {.extent = depth, .unit = depth_unit, .parts = 1}},
                          batch());
    if (splits_depth()) {
      part_rows_ = strided_offsets(rows(), columns());
      part_columns_ = strided_offsets(columns(), 1);
    }
  }

  std::size_t scratch_bytes() const {
    return splits_depth() ? batch() * tasks_.depth.parts * rows() * columns() * sizeof(T) : 0;
  }

  void operator()(const Buffers& buffers) const {
    const std::int64_t count = tasks_.count();
    const std::int64_t cost = tasks_.rows.longest() * tasks_.columns.longest() *
                              (tasks_.depth.longest() / multiply_adds_per_touch + 1);
    parallel_for(batch() * count, cost, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) multiply(buffers, i / count, i % count);
    });
    if (splits_depth()) add_parts(buffers);
  }

 private:
  /// Cuts of the depth keep whole vectors of adjacent elements together.
  static constexpr std::int64_t depth_unit = 16;
  static constexpr std::int64_t multiply_adds_per_touch = 8;

  std::int64_t batch() const { return std::ssize(layout_.c.batch); }
  std::int64_t rows() const { return std::ssize(layout_.c.rows); }
  std::int64_t columns() const { return std::ssize(layout_.c.columns); }
  bool splits_depth() const { return tasks_.depth.parts > 1; }

  template <class Element>
  static MatrixBlock<Element> locate(Element* data, const MatrixLayout& layout, std::int64_t matrix,
                                     std::int64_t row, std::int64_t column) {
    if (data == nullptr) return {};
    return {data + layout.batch[matrix], layout.rows.data() + row, layout.columns.data() + column};
  }

  /// A block with all that concerns c filled in.
  GemmBlock<T> output_block(const Buffers& buffers, std::int64_t matrix, Range rows,
                            Range columns) const {
    return {.rows = rows.size,
            .columns = columns.size,
            .c = locate(buffers.output<T>(), layout_.c, matrix, rows.begin, columns.begin),
            .bias = locate(buffers.input<T>(2), layout_.bias, matrix, 0, columns.begin),
            .depthwise = layout_.depthwise,
            .epilogue = &epilogue_};
  }

  T* part(const Buffers& buffers, std::int64_t matrix, std::int64_t index) const {
    return reinterpret_cast<T*>(buffers.scratch) +
           (matrix * tasks_.depth.parts + index) * rows() * columns();
  }

  void multiply(const Buffers& buffers, std::int64_t matrix, std::int64_t task) const {
    const std::int64_t depth_index = task / tasks_.columns.parts / tasks_.rows.parts;
    const Range rows = tasks_.rows[task / tasks_.columns.parts % tasks_.rows.parts];
    const Range columns = tasks_.columns[task % tasks_.columns.parts];
    const Range depth = tasks_.depth[depth_index];
    GemmBlock<T> block = output_block(buffers, matrix, rows, columns);
    if (splits_depth()) {
      block.c = {part(buffers, matrix, depth_index), &part_rows_[rows.begin],
                 &part_columns_[columns.begin]};
      block.bias = {};
    }
    // An empty sum still takes one step, which writes the bias.
    Partition steps = partition(depth.size, gemm_block_depth, depth_unit);
    steps.parts = std::max<std::int64_t>(steps.parts, 1);
    for (std::int64_t step = 0; step < steps.parts; ++step) {
      const std::int64_t k = depth.begin + steps[step].begin;
      block.depth = steps[step].size;
      block.a = locate(buffers.input<T>(0), layout_.a, matrix, rows.begin, k);
      block.b = locate(buffers.input<T>(1), layout_.b, matrix, k, columns.begin);
      if (layout_.depthwise) block.a.data += columns.begin;
      block.accumulate = step > 0;
      block.epilogue = step + 1 == steps.parts && !splits_depth() ? &epilogue_ : nullptr;
      routines_.multiply(block);
    }
  }

  void add_parts(const Buffers& buffers) const {
    const std::int64_t count = tasks_.depth.parts;
    parallel_for(batch() * rows(), count * columns(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const std::int64_t matrix = i / rows();
        const std::int64_t row = i % rows();
        for (std::int64_t j = 0; j < tasks_.columns.parts; ++j) {
          const Range span = tasks_.columns[j];
          routines_.add_parts(output_block(buffers, matrix, {row, 1}, span),
                              part(buffers, matrix, 0) + row * columns() + span.begin, count,
                              rows() * columns());
        }
      }
    });
  }

  GemmLayout layout_;
  Epilogue epilogue_;
  GemmRoutines<T> routines_;
  GemmTasks tasks_{};
  Offsets part_rows_;
  Offsets part_columns_;
};

}  // namespace

ScratchKernel gemm_kernel(DType dtype, GemmLayout layout, Epilogue epilogue) {
  if (layout.c.batch.empty() || layout.c.rows.empty() || layout.c.columns.empty()) {
    return {[](const Buffers&) {}};
  }
  return dispatch_floating(dtype, [&]<class T>() {
    Gemm<T> gemm(std::move(layout), std::move(epilogue));
    const std::size_t scratch_bytes = gemm.scratch_bytes();
    return ScratchKernel{std::move(gemm), scratch_bytes};
  });
}

}  // namespace pullback::kernels
