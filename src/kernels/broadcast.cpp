#include "kernels/broadcast.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>

#include "core/fail.hpp"
#include "kernels/tile_reader.hpp"

namespace pullback::kernels {

Kernel broadcast_kernel(Loop loop, std::span<const DenseOperand> inputs, const DenseOperand& output,
                        Epilogue epilogue) {
  constexpr std::size_t most_inputs = 4;
  if (inputs.size() > most_inputs) {
    fail("an element-wise loop takes up to {} inputs, not {}. Split it into several ops.",
         most_inputs, inputs.size());
  }
  std::vector<BroadcastPattern> patterns;
  for (const DenseOperand& input : inputs) {
    patterns.emplace_back(input.shape, output.shape, input.element_size);
  }
  const std::int64_t count =
      std::accumulate(output.shape.begin(), output.shape.end(), std::int64_t{1}, std::multiplies());
  // Tiles serve to reuse what is in cache. Without that, a task is one call.
  const bool tiled =
      !epilogue.empty() || !std::ranges::all_of(patterns, &BroadcastPattern::is_dense);

  return [loop, count, tile = tiled ? elementwise_tile : count, size = output.element_size,
          patterns = std::move(patterns), epilogue = std::move(epilogue)](const Buffers& buffers) {
    parallel_for(count, 1, [&](std::int64_t begin, std::int64_t end) {
      TileReader readers[most_inputs];
      const void* operands[most_inputs];
      const std::size_t arity = patterns.size();
      for (std::size_t i = 0; i < arity; ++i) readers[i].open(patterns[i], buffers.inputs[i]);
      for (; begin < end; begin += tile) {
        const std::int64_t length = std::min(tile, end - begin);
        for (std::size_t i = 0; i < arity; ++i) operands[i] = readers[i].read(begin, length);
        std::byte* result = buffers.output<std::byte>() + begin * size;
        loop(operands, result, length);
        run_epilogue(epilogue, result, length);
      }
    });
  };
}

}  // namespace pullback::kernels
