// Several element-wise loops in one pass over memory. They take turns on a tile that stays in the
// first-level cache, so nothing is compiled at run time and the bits are those of separate passes.
#pragma once

#include <array>

#include "kernels/fusion/arithmetic_chain.hpp"

namespace pullback::kernels {

class ElementwiseProgram {
 public:
  /// Throws if a loop has too many inputs.
  explicit ElementwiseProgram(const ElementwiseFormula& formula);

  /// Computes the elements from `begin` up to `end`. An output may be the memory of a dense value
  /// of its size that no later instruction reads.
  void run(const Buffers& buffers, std::int64_t begin, std::int64_t end) const;

  /// All elements, on the interpreter's threads.
  void operator()(const Buffers& buffers) const;

 private:
  using Index = std::uint8_t;
  struct Instruction {
    Loop loop;
    std::array<Index, ElementwiseFormula::most_inputs> inputs;
    Index output;
  };
  /// A dense value in one of the call's buffers.
  struct Stream {
    Index value;
    bool is_output;
    std::size_t position;
    std::int64_t element_size;
  };
  /// An input that is spread over a tile, at that offset in the tile memory.
  struct Broadcast {
    Index value;
    std::size_t position;
    BroadcastPattern pattern;
    std::int64_t offset = 0;
  };
  struct Temporary {
    Index value;
    std::int64_t offset;
  };

  void lay_out_tiles(const ElementwiseFormula& formula);

  std::int64_t count_;
  std::vector<Instruction> instructions_;
  /// If there is one, it computes all whole blocks, and the instructions the rest.
  std::vector<ChainStep> chain_;
  ChainRunner run_chain_ = chain_runner();
  std::vector<Stream> streams_;
  /// Scalars are spread once; the others for each tile.
  std::vector<Broadcast> scalars_, broadcasts_;
  std::vector<Temporary> temporaries_;
  std::int64_t tile_length_ = 0;
  /// The elements that a scalar or a temporary needs.
  std::int64_t block_length_ = 0;
};

}  // namespace pullback::kernels
