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

/// The two pieces of Keys' cubic, for distances up to 1 and from 1 to 2, of numbers or variables.
template <class T>
T cubic_near(const T& distance, double a) {
  return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
}
template <class T>
T cubic_far(const T& distance, double a) {
  return a * (distance - 1) * (distance - 2) * (distance - 2);
}

}  // namespace pullback::ops
