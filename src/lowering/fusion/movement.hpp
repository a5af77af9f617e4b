// What an op that only moves elements does, in one form: slice, pad, concat, permute and the like
// each fill boxes of their result from strided views of their inputs.
#pragma once

#include <optional>

#include "kernels/movement/strided_copy.hpp"
#include "pullback/graph.hpp"

namespace pullback {

struct Movement {
  struct Piece {
    Ints begin, extents;
    std::size_t input;
    /// From the piece's first element on.
    kernels::View source;
  };

  /// The result's elements, in as few axes as the pieces allow. None has the extent 1.
  Ints shape;
  /// They are not empty, and do not overlap.
  std::vector<Piece> pieces;
  /// Begins with the bytes of each element that no piece has.
  std::uint64_t fill = 0;

  /// Whether one piece is the whole result.
  bool is_one_view() const { return pieces.size() == 1 && pieces[0].extents == shape; }
  /// Whether the pieces have one shape and leave no gap.
  bool is_stack() const;
  /// Whether the longest rows skip elements of their input, or walk backwards.
  bool is_strided() const;
};

/// For a lowered node whose result is not empty. Nothing for other ops, for very many pieces, and
/// for a large transposition, which needs a kernel of its own to use whole cache lines.
std::optional<Movement> movement_of(const Node& node);

/// How a tensor of that shape is broadcast to `output`.
Movement broadcasting(const Ints& shape, const Ints& output);

}  // namespace pullback
