#include "kernels/winograd/product.hpp"

#include <algorithm>
#include <utility>

#include "kernels/movement/transpose.hpp"
#include "kernels/winograd/plane_product.hpp"
#include "kernels/winograd/prefetcher.hpp"
#include "kernels/winograd/repair.hpp"
#include "kernels/winograd/transform.hpp"

namespace pullback::kernels::winograd {
namespace {

using std::int64_t;

constexpr int64_t filter_taps = filter_side * filter_side;

/// Hands out consecutive parts of some memory, in whole cache lines of floats.
struct Allotter {
  int64_t take(int64_t count) { return std::exchange(size, size + round_up(count, line_floats)); }
  int64_t size = 0;
};

/// The room for the planes of any block of one operand.
struct PlaneRoom {
  /// Planes lie an odd number of cache lines apart, so that they fall into different sets.
  PlaneRoom(const Partition& tiles, const Partition& channels, int64_t lanes)
      : pitch(round_up(channels.longest(), lanes)),
        stride((divide_up(tiles.longest() * pitch, line_floats) | 1) * line_floats) {}

  int64_t size() const { return plane_count * stride; }
  Planes at(float* data, int64_t block = 0) const { return {data + block * size(), stride, pitch}; }

  int64_t pitch, stride;
};

class BlockedProduct {
 public:
  BlockedProduct(const Operands& operands, const Blocking& blocking, int threads, Epilogue epilogue)
      : operands_(operands),
        blocking_(blocking),
        epilogue_(std::move(epilogue)),
        left_(for_weights() ? blocking.depth : blocking.rows,
              for_weights() ? blocking.rows : blocking.depth, transforms_.lanes),
        right_(blocking.depth, blocking.columns, transforms_.lanes),
        sums_(blocking.rows, blocking.columns, transforms_.lanes) {
    Allotter own;
    own_left_ = own.take(blocking.share_left ? 0 : left_.size());
    own_right_ = own.take(blocking.share_right ? 0 : right_.size());
    own_sums_ = own.take(sums_.size());
    own_filters_ = own.take(operands.pass == Pass::forward ? filter_taps * right_.stride : 0);
    own_size_ = own.size;
    Allotter all;
    shared_left_ = all.take(shared_left_blocks() * left_.size());
    shared_right_ = all.take(shared_right_blocks() * right_.size());
    partial_results_ = all.take((blocking.sums.parts - 1) * result_size());
    workers_ = all.take(threads * own_size_);
    scratch_size_ = all.size;
  }

  std::size_t scratch_bytes() const { return scratch_size_ * sizeof(float); }

  void operator()(const Buffers& buffers) const {
    const Memory memory{buffers.input<float>(0), buffers.input<float>(1),
                        is_forward(operands_.pass) ? buffers.input<float>(2) : nullptr,
                        buffers.output<float>(), reinterpret_cast<float*>(buffers.scratch)};
    transform_shared(memory);
    const int64_t ranges = blocking_.cells.parts;
    parallel_tasks(blocking_.sums.parts * ranges, [&](int64_t task, int worker) {
      run_cells(for_worker(memory, worker), blocking_.cells[task % ranges], task / ranges);
    });
    if (blocking_.sums.parts > 1) add_partial_results(memory);
    if (epilogue_.empty() || tasks_finish_rows()) return;
    parallel_for(result_size(), 1, [&](int64_t begin, int64_t end) {
      epilogue_(memory.result + begin, end - begin);
    });
  }

 private:
  struct Memory {
    const float *left, *right, *bias;
    float *result, *scratch;
    float* own = nullptr;
  };

  bool for_weights() const { return operands_.pass == Pass::weight_gradient; }
  int64_t result_size() const { return operands_.result.images * operands_.result.image_stride; }

  int64_t shared_left_blocks() const {
    return blocking_.share_left ? blocking_.rows.parts * blocking_.depth.parts : 0;
  }
  int64_t shared_right_blocks() const {
    return blocking_.share_right ? blocking_.columns.parts * blocking_.depth.parts : 0;
  }

  /// Whether each task has all channels of its pixels, which makes long runs for the epilogue.
  bool tasks_finish_rows() const { return blocking_.whole_rows() && blocking_.sums.parts == 1; }

  Memory for_worker(Memory memory, int worker) const {
    memory.own = memory.scratch + workers_ + worker * own_size_;
    return memory;
  }

  TileBlock left_block(int64_t row, int64_t depth) const {
    const Range rows = blocking_.rows[row], terms = blocking_.depth[depth];
    return for_weights() ? TileBlock{terms, rows} : TileBlock{rows, terms};
  }

  TileBlock right_block(int64_t column, int64_t depth) const {
    return operands_.right_block(blocking_.columns[column], blocking_.depth[depth]);
  }

  Planes left_planes(const Memory& memory, int64_t row, int64_t depth) const {
    if (!blocking_.share_left) return left_.at(memory.own + own_left_);
    return left_.at(memory.scratch + shared_left_, row * blocking_.depth.parts + depth);
  }

  Planes right_planes(const Memory& memory, int64_t column, int64_t depth) const {
    if (!blocking_.share_right) return right_.at(memory.own + own_right_);
    return right_.at(memory.scratch + shared_right_, column * blocking_.depth.parts + depth);
  }

  void transform_left(const Memory& memory, int64_t row, int64_t depth) const {
    const ToPlanes transform = for_weights() ? transforms_.from_tiles : transforms_.from_patches;
    transform(operands_.left, memory.left, left_block(row, depth), left_planes(memory, row, depth));
  }

  void transform_right(const Memory& memory, int64_t column, int64_t depth) const {
    const ToPlanes transform = for_weights() ? transforms_.from_patches : transforms_.from_filters;
    const TileBlock block = right_block(column, depth);
    const Planes planes = right_planes(memory, column, depth);
    if (operands_.pass != Pass::forward) {
      transform(operands_.right, memory.right, block, planes);
      return;
    }
    float* const copy = memory.own + own_filters_;
    const Tiling filters = transpose_filters(memory.right, block, copy);
    transform(filters, copy, {{0, filters.images}, {0, filters.channels}}, planes);
  }

  /// Copies a block of the filters, so that their output channels are adjacent.
  Tiling transpose_filters(const float* filters, TileBlock block, float* copy) const {
    constexpr int64_t size = sizeof(float);
    const Tiling& w = operands_.right;
    const auto [outputs, inputs] = block;
    for (int64_t tap = 0; tap < filter_taps; ++tap) {
      const float* const source =
          filters + w.offset(outputs.begin, tap / filter_side, tap % filter_side) + inputs.begin;
      float* const target = copy + tap * right_.stride;
      if (std::min(outputs.size, inputs.size) >= transposer_.side) {
        transposer_.copy(
            reinterpret_cast<const std::byte*>(source), reinterpret_cast<std::byte*>(target),
            {inputs.size, size, right_.pitch * size}, {outputs.size, w.image_stride * size, size});
        continue;
      }
      for (int64_t o = 0; o < outputs.size; ++o) {
        for (int64_t c = 0; c < inputs.size; ++c) {
          target[c * right_.pitch + o] = source[o * w.image_stride + c];
        }
      }
    }
    return {filter_side,
            inputs.size,
            right_.pitch,
            {filter_side, filter_side * right_.stride},
            {filter_side, right_.stride},
            outputs.size};
  }

  void transform_shared(const Memory& memory) const {
    const int64_t lefts = shared_left_blocks(), depths = blocking_.depth.parts;
    parallel_tasks(lefts + shared_right_blocks(), [&](int64_t block, int worker) {
      if (block < lefts) {
        transform_left(memory, block / depths, block % depths);
      } else {
        transform_right(for_worker(memory, worker), (block - lefts) / depths, block % depths);
      }
    });
  }

  /// Leaves the planes of a cell, summed over some blocks of the depth, in the worker's memory.
  void sum_cell(const Memory& memory, int64_t row, int64_t column, Range depths,
                Prefetchers& prefetchers) const {
    const int64_t columns = blocking_.columns.parts, left_uses = blocking_.left_uses();
    for (int64_t depth = depths.begin, end = depth + depths.size; depth < end; ++depth) {
      const bool last = depth + 1 == end;
      const int64_t next_depth = last ? depths.begin : depth + 1;
      if (!blocking_.share_left && column % left_uses == 0) {
        transform_left(memory, row, depth);
        const int64_t next_row = last && column + left_uses == columns ? row + 1 : row;
        prefetchers[0].emplace(operands_.left, memory.left,
                               left_block(next_row % blocking_.rows.parts, next_depth),
                               plane_count * left_uses);
      }
      if (!blocking_.share_right) {
        transform_right(memory, column, depth);
        prefetchers[1].emplace(operands_.right, memory.right,
                               right_block(last ? (column + 1) % columns : column, next_depth),
                               plane_count);
      }
      multiply_({.rows = blocking_.rows[row].size,
                 .columns = blocking_.columns[column].size,
                 .depth = blocking_.depth[depth].size,
                 .a = left_planes(memory, row, depth),
                 .b = right_planes(memory, column, depth),
                 .c = sums_.at(memory.own + own_sums_),
                 .transposed = for_weights(),
                 .accumulate = depth > depths.begin},
                prefetchers);
    }
  }

  void run_cells(const Memory& memory, Range cells, int64_t part) const {
    const FromPlanes transform = for_weights() ? transforms_.to_filters : transforms_.to_tiles;
    const Range depths = blocking_.sums[part];
    const int64_t columns = blocking_.columns.parts;
    float* const target =
        part == 0 ? memory.result : memory.scratch + partial_results_ + (part - 1) * result_size();
    Prefetchers prefetchers;
    for (int64_t cell = cells.begin; cell < cells.begin + cells.size; ++cell) {
      const int64_t row = cell / columns, column = cell % columns;
      const TileBlock block{blocking_.rows[row], blocking_.columns[column]};
      prefetchers[2].emplace(operands_.result, target, block, plane_count * depths.size);
      sum_cell(memory, row, column, depths, prefetchers);
      const bool finite =
          transform(sums_.at(memory.own + own_sums_), memory.bias, operands_.result, target, block);
      if (!finite && blocking_.sums.parts == 1) repair_block(memory, block);
      if (column + 1 == columns && tasks_finish_rows()) finish(memory, block.tiles);
    }
  }

  void repair_block(const Memory& memory, TileBlock block) const {
    repair(operands_, memory.left, memory.right, memory.bias, memory.result, block);
  }

  void finish(const Memory& memory, Range tiles) const {
    if (epilogue_.empty()) return;
    const Tiling& result = operands_.result;
    for_each_pixel_run(result, tiles, [&](int64_t image, int64_t y, int64_t x, int64_t pixels) {
      epilogue_(memory.result + result.offset(image, y, x), pixels * result.channels);
    });
  }

  /// Only the weight gradient has them, so each image is a tile.
  void add_partial_results(const Memory& memory) const {
    const Tiling& result = operands_.result;
    const int64_t parts = blocking_.sums.parts;
    parallel_for(result.images, parts * result.image_stride, [&](int64_t begin, int64_t end) {
      const int64_t first = begin * result.image_stride;
      const bool finite =
          transforms_.add_rows(memory.scratch + partial_results_ + first, parts - 1, result_size(),
                               (end - begin) * result.image_stride, memory.result + first);
      if (!finite) repair_block(memory, {{begin, end - begin}, {0, result.channels}});
    });
  }

  Transforms transforms_ = transforms();
  MultiplyPlanes multiply_ = plane_multiplier();
  Transposer transposer_ = simd_transposer(sizeof(float));
  Operands operands_;
  Blocking blocking_;
  Epilogue epilogue_;
  PlaneRoom left_, right_, sums_;
  /// Offsets in floats, within a worker's own memory and within the scratch.
  int64_t own_left_, own_right_, own_sums_, own_filters_, own_size_;
  int64_t shared_left_, shared_right_, partial_results_, workers_, scratch_size_;
};

}  // namespace

ScratchKernel product_kernel(const Operands& operands, const Blocking& blocking, int threads,
                             Epilogue epilogue) {
  BlockedProduct product(operands, blocking, threads, std::move(epilogue));
  const std::size_t bytes = product.scratch_bytes();
  return {std::move(product), bytes};
}

}  // namespace pullback::kernels::winograd
