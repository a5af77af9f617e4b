// The right operand of many products, packed once for all of them.
#include <iterator>
#include <utility>

#include "core/dispatch.hpp"
#include "kernels/gemm/gemm.hpp"
#include "kernels/gemm/operand.hpp"

namespace pullback::kernels {

std::int64_t packed_size(DType dtype, std::int64_t depth, std::int64_t columns) {
  return dispatch_floating(
      dtype, [&]<class T>() { return tile_routines<T>().packed_size(depth, columns); });
}

Kernel packing_kernel(DType dtype, MatrixLayout b) {
  const std::int64_t batch = std::ssize(b.batch);
  const std::int64_t depth = std::ssize(b.rows);
  const std::int64_t columns = std::ssize(b.columns);
  return dispatch_floating(dtype, [&]<class T>() -> Kernel {
    const TileRoutines<T> tiles = tile_routines<T>();
    constexpr std::int64_t panels_together = 4;
    const Partition blocks =
        partition(columns, panels_together * tiles.panel_width, tiles.panel_width);
    return [=, operand = GemmOperand(std::move(b))](const Buffers& buffers) {
      const auto pack = [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i) {
          const std::int64_t matrix = i / blocks.parts;
          const Range block = blocks[i % blocks.parts];
          tiles.pack(operand.view(buffers.input<T>(), matrix).from(0, block.begin), depth,
                     block.size,
                     buffers.output<T>() + matrix * tiles.packed_size(depth, columns) +
                         block.begin * depth);
        }
      };
      parallel_for(batch * blocks.parts, panels_together * tiles.panel_width * depth, pack);
    };
  });
}

}  // namespace pullback::kernels
