// The filters of resize, along one axis.
#pragma once

#include "kernels/image/resample.hpp"
#include "pullback/op_def.hpp"

namespace pullback::ops {

struct ResizedAxis {
  std::int64_t input, output;
  /// The scale is up / down. Kept apart, they put a position that is a tie exactly on the tie.
  double up, down;
  /// The bounds from `roi`.
  double start, end;
};

/// The taps of each result position, by the node's attributes. None has weight 0, so that a NaN
/// reaches only the pixels that depend on it.
std::vector<std::vector<kernels::WeightedTap>> resize_taps(const Node& op, const ResizedAxis& axis);

}  // namespace pullback::ops
