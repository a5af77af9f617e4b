// An output that is an input with a little appended, as a decoder's keys are, is likely to be fed
// back. It gets room to grow, so that a run writes only what is new.
#pragma once

#include "pullback/graph.hpp"

namespace pullback {

struct Appending {
  /// By position. Both now have the extent `length + spare` along the axis, and may be one memory.
  std::size_t input, output;
  std::int64_t axis;
  /// The output's extent as it was.
  Dim length;
  /// A new symbol.
  std::string spare;
};

/// Changes a simplified graph so for each of its first `outputs` that only attention reads, since
/// that reads it where it lies. Only the first `inputs` are fed.
std::vector<Appending> make_room_to_append(Graph& graph, std::size_t inputs, std::size_t outputs);

}  // namespace pullback
