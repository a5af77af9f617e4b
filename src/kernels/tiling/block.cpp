#include "kernels/tiling/block.hpp"

#include <algorithm>
#include <cstdint>

#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {

BlockPartition::Cut::Cut(std::int64_t whole, std::int64_t longest)
    : extent(whole),
      step(std::max<std::int64_t>(1, std::min(whole, longest))),
      pieces(std::max<std::int64_t>(1, divide_up(whole, step))) {}

BlockPartition::BlockPartition(std::int64_t batch, Cut rows, Cut columns, Cut run)
    : batch_(columns.extent == 0 ? 0 : batch), run_(run), columns_(columns), rows_(rows) {}

BlockPartition::BlockPartition(BlockShape shape, std::int64_t size, std::int64_t strip)
    : batch_(shape.columns == 0 ? 0 : shape.batch),
      run_(shape.run, size),
      columns_(shape.columns,
               std::max(strip, size / std::max<std::int64_t>(1, shape.rows)) / run_.step),
      rows_(shape.rows, size / (columns_.step * run_.step)) {}

BlockPartition BlockPartition::whole_columns(BlockShape shape, std::int64_t columns) {
  return {shape.batch, Cut(shape.rows, shape.rows), Cut(shape.columns, columns),
          Cut(shape.run, shape.run)};
}

Block BlockPartition::locate(std::int64_t index, std::int64_t& part) const {
  const std::int64_t run = index % run_.pieces;
  const std::int64_t column = index / run_.pieces % columns_.pieces;
  const std::int64_t row = index / run_.pieces / columns_.pieces;
  const std::int64_t row_stride = columns_.extent * run_.extent;
  const std::int64_t first_column = column * columns_.step;
  part = row * run_.pieces + run;
  return {.offset = row * rows_.step * row_stride + first_column * run_.extent + run * run_.step,
          .rows = rows_.length(row),
          .row_stride = row_stride,
          .columns = columns_.length(column),
          .column_stride = run_.extent,
          .run = run_.length(run),
          .first_column = first_column};
}

}  // namespace pullback::kernels
