// Several element-wise loops in one walk through a box. They take turns on a tile that stays in the
// first-level cache, so nothing is compiled at run time and the bits are those of separate passes.
// A value whose elements are adjacent throughout a tile is used where it lies. Others are copied.
#pragma once

#include <array>

#include "kernels/fusion/arithmetic_chain.hpp"

namespace pullback::kernels {

/// An address some bytes further on, which may lie outside any array.
inline std::byte* displaced(const void* address, std::int64_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::intptr_t>(address) + bytes);
}

class ElementwiseProgram {
 public:
  /// Throws if a loop has too many inputs.
  explicit ElementwiseProgram(ElementwiseFormula formula);

  /// Computes the indices whose numbers lie from `begin` up to `end`. An output may be the memory
  /// of a value with its view and size, if no later instruction and no store reads that.
  void run(const Buffers& buffers, std::int64_t begin, std::int64_t end) const;

  std::int64_t last_number() const { return last_number_; }

 private:
  friend class ProgramPlanner;
  using Index = std::uint8_t;
  using Source = ElementwiseFormula::Value::Source;
  static constexpr std::size_t most_values =
      ElementwiseFormula::most_instructions + ElementwiseFormula::most_reads;
  static constexpr std::int64_t tile_memory = 64 << 10;

  struct Axis {
    /// A step along it passes `span` indices of the box, and `numbers` of the pass.
    std::int64_t extent, span, numbers;
  };
  /// A value's elements in memory, counted in bytes.
  struct Walk {
    Index value;
    Source source;
    /// Whether the value is one element for a whole tile, and not spread over that.
    bool is_scalar = false;
    std::size_t position;
    std::int64_t element_size, offset;
    /// Where its strides begin in `strides_`.
    std::size_t strides;
    std::uint64_t bits = 0;
    BoxCopy copy = nullptr;
  };
  /// One loop, or a chain of them.
  struct Stage {
    Loop loop = nullptr;
    std::array<Index, ElementwiseFormula::most_inputs> inputs = {};
    Index output = 0;
    ChainRunner run_chain = nullptr;
    std::vector<ChainStep> chain = {};
  };
  struct Temporary {
    Index value;
    std::int64_t offset;
  };
  /// Some steps along one axis, with all of the axes after it.
  struct Tile {
    const std::int64_t* corner;
    std::size_t axis;
    std::int64_t steps;
  };

  std::int64_t indices_below(std::int64_t number) const;
  std::byte* address(const Walk& walk, const Buffers& buffers, const std::int64_t* index) const;
  void copy(const Walk& walk, const Tile& tile, const void* source, const void* target,
            bool is_store) const;

  std::vector<Axis> axes_;
  std::int64_t count_ = 1, first_number_ = 0, last_number_ = 0;
  /// The largest tile.
  std::size_t tile_axis_ = 0;
  std::int64_t tile_steps_ = 0;
  /// Used in place, throughout or anew for each tile; copied into a tile; copied out of one.
  std::vector<Walk> fixed_, direct_, gathered_, scattered_;
  std::vector<std::int64_t> strides_;
  std::vector<Stage> stages_;
  /// In the tile memory.
  std::vector<Temporary> temporaries_;
};

}  // namespace pullback::kernels
