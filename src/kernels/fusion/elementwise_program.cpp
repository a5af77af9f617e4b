#include "kernels/fusion/elementwise_program.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

using Formula = ElementwiseFormula;
using ValuePlace = Formula::Value::Place;

// Tile lengths are multiples of this, which keeps tiles aligned and vectors whole.
constexpr std::int64_t shortest_tile = 64;
constexpr std::int64_t widest_element = 8;
constexpr std::int64_t cached_bytes = 16 << 10;
static_assert(longest_chain_block * sizeof(float) <= shortest_tile * widest_element);
// Tiles and blocks of the least size for all values, and what longer tiles may add.
constexpr std::int64_t tile_memory =
    cached_bytes + Formula::most_instructions * shortest_tile * widest_element +
    Formula::most_broadcasts * TileReader::bytes_needed(shortest_tile, widest_element);

// For each temporary, the value and one of as few tiles as can hold them all.
std::vector<std::pair<std::size_t, std::int64_t>> assign_tiles(const Formula& formula) {
  std::vector<std::size_t> last_read(formula.values.size());
  for (std::size_t i = 0; i < formula.instructions.size(); ++i) {
    for (const std::size_t value : formula.instructions[i].inputs) last_read[value] = i;
  }
  std::vector<std::pair<std::size_t, std::int64_t>> tiles;
  // The value that each tile holds.
  std::vector<std::size_t> held;
  for (std::size_t i = 0; i < formula.instructions.size(); ++i) {
    const std::size_t output = formula.instructions[i].output;
    if (formula.values[output].place != ValuePlace::temporary) continue;
    auto tile = std::ranges::find_if(held, [&](std::size_t value) {
      const bool same_size =
          formula.values[value].element_size == formula.values[output].element_size;
      return last_read[value] < i || (last_read[value] == i && same_size);
    });
    if (tile == held.end()) tile = held.insert(tile, output);
    *tile = output;
    tiles.emplace_back(output, tile - held.begin());
  }
  return tiles;
}

}  // namespace

ElementwiseProgram::ElementwiseProgram(const Formula& formula) : count_(formula.count) {
  for (const auto& [loop, inputs, output] : formula.instructions) {
    if (inputs.size() > Formula::most_inputs) {
      fail("an element-wise loop takes up to {} inputs, not {}. Split it into several ops.",
           Formula::most_inputs, inputs.size());
    }
    Instruction added{loop, {}, static_cast<Index>(output)};
    std::ranges::transform(inputs, added.inputs.begin(),
                           [](std::size_t value) { return static_cast<Index>(value); });
    instructions_.push_back(added);
  }
  for (std::size_t i = 0; i < formula.values.size(); ++i) {
    const auto& [place, position, element_size, pattern] = formula.values[i];
    const auto value = static_cast<Index>(i);
    if (pattern) {
      (pattern->is_scalar() ? scalars_ : broadcasts_).push_back({value, position, *pattern});
    } else if (place != ValuePlace::temporary) {
      streams_.push_back(
          {value, place == ValuePlace::output, position, static_cast<std::int64_t>(element_size)});
    }
  }
  // Tiles serve to reuse what is in cache. A lone loop over dense operands has no use for them.
  if (instructions_.size() == 1 && scalars_.empty() && broadcasts_.empty()) {
    tile_length_ = count_;
    return;
  }
  chain_ = as_chain(formula);
  lay_out_tiles(formula);
}

void ElementwiseProgram::lay_out_tiles(const Formula& formula) {
  const auto widest = static_cast<std::int64_t>(
      std::ranges::max(formula.values, {}, &Formula::Value::element_size).element_size);
  const auto assigned = assign_tiles(formula);
  std::int64_t tiles = 0;
  for (const auto& [value, tile] : assigned) tiles = std::max(tiles, tile + 1);

  // The bytes that each element of a tile keeps in cache.
  std::int64_t bytes = 2 * std::ssize(broadcasts_) * widest;
  if (chain_.empty()) {
    bytes += (tiles + std::ssize(scalars_)) * widest;
    for (const Stream& stream : streams_) bytes += stream.element_size;
  }
  constexpr std::int64_t longest_tile = 1 << 20;
  tile_length_ =
      bytes == 0 ? longest_tile
                 : std::max<std::int64_t>(cached_bytes / bytes / shortest_tile, 1) * shortest_tile;
  block_length_ = chain_.empty() ? tile_length_ : longest_chain_block;

  for (const auto& [value, tile] : assigned)
    temporaries_.push_back({static_cast<Index>(value), tile * block_length_ * widest});
  std::int64_t offset = tiles * block_length_ * widest;
  for (Broadcast& scalar : scalars_)
    scalar.offset = std::exchange(offset, offset + block_length_ * widest);
  for (Broadcast& each : broadcasts_)
    each.offset = std::exchange(offset, offset + TileReader::bytes_needed(tile_length_, widest));
}

void ElementwiseProgram::run(const Buffers& buffers, std::int64_t begin, std::int64_t end) const {
  alignas(64) std::byte memory[tile_memory];
  const void* at[Formula::most_values];
  TileReader readers[Formula::most_broadcasts];
  for (const auto [value, offset] : temporaries_) at[value] = memory + offset;
  for (const auto& [value, position, pattern, offset] : scalars_) {
    pattern.spread(buffers.inputs[position], 0, std::min(block_length_, end - begin),
                   memory + offset);
    at[value] = memory + offset;
  }
  for (std::size_t i = 0; i < broadcasts_.size(); ++i) {
    const auto& [value, position, pattern, offset] = broadcasts_[i];
    readers[i].open(pattern, buffers.inputs[position], memory + offset,
                    std::min(tile_length_, end - begin));
  }
  const auto seek = [&](std::int64_t first, std::int64_t length) {
    for (const auto& [value, is_output, position, element_size] : streams_) {
      const void* const start = is_output ? buffers.outputs[position] : buffers.inputs[position];
      at[value] = static_cast<const std::byte*>(start) + first * element_size;
    }
    for (std::size_t i = 0; i < broadcasts_.size(); ++i)
      at[broadcasts_[i].value] = readers[i].read(first, length);
  };

  for (; begin < end; begin += tile_length_) {
    std::int64_t length = std::min(tile_length_, end - begin);
    seek(begin, length);
    if (!chain_.empty()) {
      const std::int64_t done = run_chain_(chain_, at, static_cast<std::int32_t>(length));
      length -= done;
      if (length == 0) continue;
      seek(begin + done, length);
    }
    for (const auto& [loop, inputs, output] : instructions_) {
      const void* const operands[] = {at[inputs[0]], at[inputs[1]], at[inputs[2]], at[inputs[3]]};
      loop(operands, const_cast<void*>(at[output]), length);
    }
  }
}

void ElementwiseProgram::operator()(const Buffers& buffers) const {
  // Tasks are whole blocks. A few instructions hide behind the time that memory takes.
  const std::int64_t blocks = divide_up(count_, longest_chain_block);
  const std::int64_t cost = longest_chain_block * (1 + std::ssize(instructions_) / 4);
  parallel_for(blocks, cost, [&](std::int64_t begin, std::int64_t end) {
    run(buffers, begin * longest_chain_block, std::min(end * longest_chain_block, count_));
  });
}

}  // namespace pullback::kernels
