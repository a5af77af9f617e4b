// Folds every column of a tensor, in parallel and in an order that the shape decides.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/tiling/block.hpp"

namespace pullback::kernels {

/// Each block is folded on its own. Where several share a column, `merge` then folds their results.
template <class T>
class ColumnFold {
 public:
  /// `fold` has `planes` results for each column, and `merge` has one.
  ColumnFold(BlockShape shape, BlockFold<T> fold, BlockFold<T> merge, std::int64_t planes = 1)
      : blocks_(shape, block_size, strip),
        partials_(BlockPartition::whole_columns(
            {planes * shape.batch, blocks_.parts(), shape.columns, 1}, strip)),
        fold_(fold),
        merge_(merge),
        columns_(shape.columns),
        plane_(shape.batch * blocks_.parts() * shape.columns),
        planes_(planes) {}

  /// How many elements of scratch a call needs.
  std::size_t scratch_size() const { return blocks_.parts() > 1 ? planes_ * plane_ : 0; }

  /// Writes results as [planes, batch, columns].
  void operator()(const BlockOperands<T>& operands, T* results, T* scratch) const {
    const std::int64_t parts = blocks_.parts();
    T* const partials = parts > 1 ? scratch : results;
    blocks_.for_each([&](const Block& block, std::int64_t entry, std::int64_t part) {
      fold_(block, operands, partials + (entry * parts + part) * columns_ + block.first_column,
            plane_);
    });
    if (parts == 1) return;
    partials_.for_each([&](const Block& block, std::int64_t entry, std::int64_t /*part*/) {
      merge_(block, {.x = partials}, results + entry * columns_ + block.first_column, 0);
    });
  }

 private:
  static constexpr std::int64_t block_size = 1 << 15;
  // Long enough to stream, and short enough that partial results are few.
  static constexpr std::int64_t strip = 1024;

  BlockPartition blocks_, partials_;
  BlockFold<T> fold_, merge_;
  std::int64_t columns_, plane_, planes_;
};

}  // namespace pullback::kernels
