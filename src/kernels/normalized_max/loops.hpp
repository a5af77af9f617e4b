// What the planner of a normalised maximum hands to the SIMD code.
#pragma once

#include <cstdint>

#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {

struct NormalizedMaxOperands {
  /// The position of each window in an image, and of each tap in a window.
  const std::int64_t* origins;
  std::int64_t origin_count, image_size;
  const std::int64_t* taps;
  std::int64_t tap_count;
  /// The channels of the result; x has a group for each.
  std::int64_t columns;
  bool relu, share_ties;

  const float* x;
  const float* dy;
  /// y or dx.
  float* output;
  /// The mean, the multiplier and the bias, as [3, members, columns].
  const float* affine;
  /// dx = gain * (dz + slope * (x - mean) + offset), each by channel. dz is the gradient of the
  /// normalised x.
  const float *mean, *gain, *slope, *offset;
};

/// Each takes a range of windows, counted through the batch.
struct NormalizedMaxLoops {
  void (*forward)(const NormalizedMaxOperands& operands, Range windows);
  /// Adds dz and dz * (x - mean) to `sums`, which is [2, members, columns].
  void (*sum_gradients)(const NormalizedMaxOperands& operands, Range windows, float* sums);
  void (*backward)(const NormalizedMaxOperands& operands, Range windows);
};

/// For groups of that size, on the SIMD target in use.
const NormalizedMaxLoops& normalized_max_loops(std::int64_t groups);

}  // namespace pullback::kernels
