// The unit of work of reductions, softmax and the channel kernels. All of them see a tensor as
// [batch, rows, columns, run], with one coefficient or one result for each column.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/tiling/axis.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

struct BlockShape {
  std::int64_t batch, rows, columns, run;
};

/// Each line along the axis becomes a column.
inline BlockShape lines_as_columns(AroundAxis shape) {
  if (shape.inner == 1) return {.batch = 1, .rows = 1, .columns = shape.outer, .run = shape.extent};
  return {.batch = shape.outer, .rows = shape.extent, .columns = shape.inner, .run = 1};
}

/// A box inside one batch entry. Its element (r, c, i) lies at offset + r * row_stride +
/// c * column_stride + i. Vectors lie across the columns if those are adjacent, else along the run.
struct Block {
  std::int64_t offset;
  std::int64_t rows, row_stride;
  std::int64_t columns, column_stride;
  std::int64_t run;
  std::int64_t first_column;
};

/// Leaves the first `kept` rows in the block and returns the others.
inline Block split_rows(Block& block, std::int64_t kept) {
  Block rest = block;
  rest.offset += kept * block.row_stride;
  rest.rows -= kept;
  block.rows = kept;
  return rest;
}

/// A block whose rows are too narrow for vectors, such as the pixels of a colour image, seen with
/// `lanes` rows side by side. The rows that are left over stay as they are.
struct WidenedBlock {
  static constexpr std::int64_t most_columns = 256;

  static bool suits(const Block& block, std::int64_t lanes) {
    return block.column_stride == 1 && block.row_stride == block.columns &&
           block.columns % lanes != 0 && block.columns * lanes <= most_columns &&
           block.rows >= 4 * lanes;
  }

  WidenedBlock(const Block& block, std::int64_t lanes)
      : wide(block), rest(split_rows(wide, block.rows / lanes * lanes)) {
    wide.rows /= lanes;
    wide.columns = wide.row_stride = block.columns * lanes;
  }

  /// The coefficients of the wide block, in `storage`. Null stays null.
  template <class T>
  const T* repeat(const T* coefficients, T (&storage)[most_columns]) const {
    if (coefficients == nullptr) return nullptr;
    std::copy_n(coefficients, rest.columns, storage);
    for (std::int64_t i = rest.columns; i < wide.columns; ++i)
      storage[i] = storage[i - rest.columns];
    return storage;
  }

  Block wide, rest;
};

/// Whole tensors and whole arrays of coefficients. A loop touches only those that it names.
template <class T>
struct BlockOperands {
  const T* x = nullptr;
  const T* dy = nullptr;
  T* y = nullptr;
  const T* center = nullptr;
  const T* scale = nullptr;
  const T* bias = nullptr;
  const T* gain = nullptr;
  /// Whether y is written past the caches, as kernels/streaming.hpp has it.
  bool streams = false;
};

/// Combines the elements of each column c of the block into results[c]. A fold with two results
/// puts the second into results[plane + c].
template <class T>
using BlockFold = void (*)(const Block& block, const BlockOperands<T>& operands, T* results,
                           std::int64_t plane);

/// Writes the block's elements of y, which may be the memory of x or dy.
template <class T>
using BlockMap = void (*)(const Block& block, const BlockOperands<T>& operands);

/// Cuts a tensor into blocks, by its shape alone.
class BlockPartition {
 public:
  /// Blocks have about `size` elements. They take their rows from a strip of `strip` adjacent
  /// elements if there are enough rows; with strip = size each block is contiguous.
  BlockPartition(BlockShape shape, std::int64_t size, std::int64_t strip);

  /// Blocks that hold whole columns, at most `columns` of them.
  static BlockPartition whole_columns(BlockShape shape, std::int64_t columns);

  /// How many blocks share a column. An empty column has one, which is empty.
  std::int64_t parts() const { return rows_.pieces * run_.pieces; }

  /// Calls `body(block, batch entry, part)` for every block, in parallel.
  template <class Body>
  void for_each(const Body& body) const {
    const std::int64_t blocks = parts() * columns_.pieces;
    const std::int64_t entry_size = rows_.extent * columns_.extent * run_.extent;
    const std::int64_t block_size = rows_.step * columns_.step * run_.step;
    parallel_for(batch_ * blocks, block_size, [&](std::int64_t begin, std::int64_t end) {
      // Many small entries share one block, which is then worked out once.
      for (std::int64_t index = begin / batch_; index * batch_ < end; ++index) {
        std::int64_t part = 0;
        Block block = locate(index, part);
        const std::int64_t offset = block.offset;
        const std::int64_t last = std::min(batch_, end - index * batch_);
        for (auto entry = std::max<std::int64_t>(0, begin - index * batch_); entry < last;
             ++entry) {
          block.offset = offset + entry * entry_size;
          body(block, entry, part);
        }
      }
    });
  }

 private:
  struct Cut {
    Cut(std::int64_t whole, std::int64_t longest);
    std::int64_t length(std::int64_t piece) const { return std::min(step, extent - piece * step); }
    std::int64_t extent, step, pieces;
  };

  BlockPartition(std::int64_t batch, Cut rows, Cut columns, Cut run);
  Block locate(std::int64_t index, std::int64_t& part) const;

  std::int64_t batch_;
  Cut run_, columns_, rows_;
};

}  // namespace pullback::kernels
