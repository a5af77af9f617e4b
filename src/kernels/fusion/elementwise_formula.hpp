// Element-wise loops and the values between them, as data.
#pragma once

#include <optional>
#include <vector>

#include "kernels/fusion/tile_reader.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// All values have the same number of elements, once broadcast.
struct ElementwiseFormula {
  static constexpr std::size_t most_instructions = 32;
  static constexpr std::size_t most_inputs = 4;
  static constexpr std::size_t most_values = most_instructions * (most_inputs + 1);
  /// Values that have a pattern.
  static constexpr std::size_t most_broadcasts = 16;

  struct Value {
    /// An entry of a call's Buffers, or a tile that never reaches memory.
    enum class Place : std::uint8_t { input, output, temporary };
    Place place;
    std::size_t position;
    std::size_t element_size;
    /// For an input that repeats.
    std::optional<BroadcastPattern> pattern = {};
  };
  struct Instruction {
    Loop loop;
    std::vector<std::size_t> inputs;
    std::size_t output;
  };

  std::int64_t count;
  std::vector<Value> values;
  std::vector<Instruction> instructions;
};

}  // namespace pullback::kernels
