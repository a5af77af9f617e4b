// Element-wise loops, the values between them and where those lie, as data.
#pragma once

#include <vector>

#include "kernels/movement/strided_copy.hpp"
#include "pullback/kernel.hpp"

namespace pullback::kernels {

/// What a pass does at each index of one box. Every view has a stride for each axis of the box.
struct ElementwiseFormula {
  static constexpr std::size_t most_instructions = 96;
  static constexpr std::size_t most_inputs = 4;
  /// Values that no instruction computes.
  static constexpr std::size_t most_reads = 64;

  struct Value {
    /// An entry of a call's Buffers, one element throughout, or an instruction's result.
    enum class Source : std::uint8_t { input, output, constant, instruction };
    Source source;
    std::size_t element_size;
    std::size_t position = 0;
    View view = {};
    /// Begins with the bytes of a constant.
    std::uint64_t bits = 0;
  };
  struct Instruction {
    Loop loop;
    std::vector<std::size_t> inputs;
    std::size_t output;
  };
  /// Writes a value to the output at that position.
  struct Store {
    std::size_t value, position;
    View view;
  };

  /// None is 0.
  std::vector<std::int64_t> extents;
  /// The numbers that the pass gives these indices. They rise in row-major order.
  View numbering;
  std::vector<Value> values;
  std::vector<Instruction> instructions;
  std::vector<Store> stores;
};

}  // namespace pullback::kernels
