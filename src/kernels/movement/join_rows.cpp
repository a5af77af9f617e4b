#include "kernels/movement/join_rows.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/movement/strided_copy.hpp"

namespace pullback::kernels {

Kernel join_rows_kernel(std::int64_t rows, std::vector<std::int64_t> widths,
                        std::size_t element_size) {
  constexpr std::int64_t block_bytes = 16 << 10;
  const auto size = static_cast<std::int64_t>(element_size);
  const std::int64_t total = std::reduce(widths.begin(), widths.end());
  const std::int64_t block = std::max<std::int64_t>(block_bytes / (total * size + 1), 8);
  return [=, widths = std::move(widths), copy = box_copy(element_size)](const Buffers& buffers) {
    parallel_for(rows, total, [&](std::int64_t begin, std::int64_t end) {
      for (; begin < end; begin += block) {
        std::byte* target = buffers.output<std::byte>() + begin * total * size;
        for (std::size_t i = 0; i < widths.size(); target += widths[i++] * size) {
          if (widths[i] == 0) continue;
          CopyAxis box[] = {{std::min(block, end - begin), widths[i] * size, total * size},
                            {widths[i], size, size}};
          copy(buffers.input<std::byte>(i) + begin * widths[i] * size, target, std::span(box));
        }
      }
    });
  };
}

}  // namespace pullback::kernels
